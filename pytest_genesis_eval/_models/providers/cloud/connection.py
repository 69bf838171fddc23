"""Makes requests to one model through Pydantic AI."""

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ContentFilterError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from ...call import ModelCall
from ...request import Reply, ServiceReply
from ...wire.closing import check_can_be_closed
from .clients import build_model, request_settings
from .errors import fault_of
from .messages import chat_of, reply_of
from .settings import CloudSettings


class Connection:
    """Holds the model, and with it the client of the service's SDK."""

    def __init__(self, settings: CloudSettings, key: str | None) -> None:
        self._name = settings.name
        self._model = build_model(settings, key)
        self._request_settings = request_settings(settings, self._model)
        self._closes_objects = type(self._model).__name__ != "GoogleModel"

    async def open(self) -> None:
        """Gets the client ready."""
        await self._model.__aenter__()

    async def close(self) -> None:
        """Closes the client's connections."""
        await self._model.__aexit__(None, None, None)

    async def ask(self, call: ModelCall) -> Reply:
        """Makes one request, and sorts its failure."""
        parameters = self._parameters(call)
        try:
            response = await model_request(
                self._model,
                chat_of(call),
                model_settings=self._request_settings,
                model_request_parameters=parameters,
                instrument=False,
            )
        except ContentFilterError as refusal:
            return ServiceReply(refusal.message, finish="refusal")
        except Exception as error:  # The SDKs' own errors come through too.
            raise fault_of(error, self._name) from None
        return reply_of(response)

    def _parameters(self, call: ModelCall) -> ModelRequestParameters:
        # A tool that is not strict keeps the meaning of its schema.
        tools = [
            ToolDefinition(
                name=tool["name"],
                description=tool["description"],
                parameters_json_schema=tool["parameters"],
                strict=False,
            )
            for tool in call.tools
        ]
        if call.schema is None:
            return ModelRequestParameters(function_tools=tools)
        if self._closes_objects:
            check_can_be_closed(call.schema)
        return ModelRequestParameters(
            function_tools=tools,
            output_mode="native",
            output_object=OutputObjectDefinition(call.schema, name="answer"),
            prompted_output_template=False,  # It would add words of its own to the prompt.
        )
