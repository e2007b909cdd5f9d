"""A LangChain chain that pastes documents into the user's message. Only its calls to the model are traced."""

from common import RECORDS, converse, start_tracing
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

TEMPLATE = "You answer questions about our guests. Keep it short.\nQuestion: {question}\nContext: {context}\nAnswer:"


def retrieve(question):
    return "\n\n".join(record for name, record in RECORDS.items() if name in question) or "Nothing."


OpenAIInstrumentor().instrument(tracer_provider=start_tracing())
chain = (
    {"context": retrieve, "question": RunnablePassthrough()}
    | ChatPromptTemplate.from_template(TEMPLATE)
    | ChatOpenAI(model="scripted")
    | StrOutputParser()
)
converse(chain.invoke)
