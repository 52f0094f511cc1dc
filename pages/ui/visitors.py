"""Telling visitors apart when the dashboard is served to other machines."""

import os
import secrets

import streamlit as st
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response

COOKIE = "lad_visitor"


def is_shared() -> bool:
    """Also when someone widens the address by hand: the safe mode must not depend on a second setting."""
    return bool(os.environ.get("LAD_SHARED")) or st.get_option("server.address") not in (
        "127.0.0.1",
        "localhost",
        "::1",
    )


def visitor_token() -> str:
    """A browser that refuses cookies gets a workspace that lasts as long as its tab."""
    return st.context.cookies.get(COOKIE) or st.session_state.setdefault(COOKIE, secrets.token_hex(32))


class VisitorCookie(BaseHTTPMiddleware):
    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await call_next(request)
        is_page = response.headers.get("content-type", "").startswith("text/html")
        if is_page and COOKIE not in request.cookies and is_shared():
            response.set_cookie(COOKIE, secrets.token_hex(32), max_age=365 * 86400, httponly=True)
        return response
