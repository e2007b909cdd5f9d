"""The way into a Python whose environment has no `kbench_otel.pth`. The launcher puts this folder on PYTHONPATH.

Every Python that the command starts runs this file, so its syntax suits old ones too.
"""

import os
import sys


def _install_hook():  # type: () -> None
    from importlib.util import find_spec, module_from_spec, spec_from_file_location
    from pathlib import Path

    if not find_spec("kbench_otel"):
        spec = spec_from_file_location("kbench_otel", Path(__file__).parents[2] / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
    from kbench_otel.launcher.hook import install

    install()


def _run_the_one_displaced():  # type: () -> None
    here = os.path.dirname(__file__)  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


try:
    if os.environ.get("KBENCH_RUN_PATH") and sys.version_info >= (3, 8):
        _install_hook()
finally:
    _run_the_one_displaced()
