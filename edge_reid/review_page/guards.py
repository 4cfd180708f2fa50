"""Who may use the page: a browser on this machine that knows the secret, and no other site that is open in it."""

import secrets

from bottle import abort, redirect, request, response

_LOCAL_NAMES = ("127.0.0.1", "localhost")
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "base-uri 'none'",
    "require-trusted-types-for 'script'",  # the browser then refuses to read any text as markup
)
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def admit(secret: str) -> None:
    """Refuse the request unless it is the page's own. Routes then see its path without the secret."""
    host = request.environ.get("HTTP_HOST", "")
    # Another host name is a site that has pointed its own at this machine. Another origin is a site posting here.
    is_local = host.rsplit(":", 1)[0] in _LOCAL_NAMES
    is_own_page = request.environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
    given, slash, _ = request.path.removeprefix("/").partition("/")
    if not (is_local and is_own_page and secrets.compare_digest(given.encode(), secret.encode())):
        abort(403, "Open the address that `edge-reid review` printed.")
    if not slash:
        redirect(f"http://{host}/{secret}/")  # the page's own addresses are relative to this one
    request.path_shift()


def add_headers() -> None:
    for name, value in HEADERS.items():
        response.set_header(name, value)
