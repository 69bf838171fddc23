"""Gives a recorded response the form of aiohttp's."""

import asyncio
from http import HTTPStatus
from unittest.mock import Mock

from aiohttp import ClientResponse, RequestInfo, StreamReader
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from ..recording import HttpResponse


def stream_of(body: bytes) -> StreamReader:
    """Returns a stream that holds this body, yet to be read."""
    stream = StreamReader(Mock(), len(body) + 1, loop=asyncio.get_running_loop())
    stream.feed_data(body)
    stream.feed_eof()
    return stream


class RecordedResponse(ClientResponse):
    """Is a response that has arrived whole, and has no connection to release."""

    def __init__(self, address: str, recorded: HttpResponse) -> None:
        url = URL(address)
        self.method = "POST"
        self.status = recorded.status
        self.reason = HTTPStatus(recorded.status).phrase
        self._url = self._real_url = url
        self._headers = CIMultiDictProxy(CIMultiDict(recorded.all_headers))
        self._cache = {}
        self._body = recorded.content
        self._loop = asyncio.get_running_loop()
        self._history = ()
        self._request_info = RequestInfo(url, "POST", CIMultiDictProxy(CIMultiDict()), url)
        self.content = stream_of(self._body)

    async def read(self) -> bytes:
        """Returns the whole body."""
        return self._body or b""
