"""Mailboxes in the mbox format."""

import email
import email.policy
import re
from email.message import EmailMessage

from textkin.io.formats.records import Layout, Records

_ENVELOPE = re.compile(rb"^From \S+ .{0,60}\d{4}.{0,20}\n(?=[\w-]+:)", re.MULTILINE)
_HEADERS = ("from", "to", "date", "subject")


def parse_mbox(content: bytes) -> Records:
    """Each message names its own encoding. Attachments are left out."""
    messages = [message for message in _ENVELOPE.split(content) if message.strip()]
    rows, problems = [], {}
    for row, message in enumerate(messages):
        try:
            rows.append(_fields(email.message_from_bytes(message, policy=email.policy.default)))
        except LookupError, ValueError, AttributeError:
            rows.append({})
            problems[row] = "it is not a readable mail"
    columns = ((name, [row.get(name) for row in rows]) for name in (*_HEADERS, "body"))
    layout = Layout("mbox", text=("subject", "body"))
    return Records.from_columns(columns, range(1, len(rows) + 1), problems, layout)


def _fields(message: EmailMessage) -> dict[str, str | None]:
    fields = {name: message[name] and str(message[name]) for name in _HEADERS}
    if (body := message.get_body(("plain", "html"))) is None:
        return fields
    if not body.get_content_charset():
        body.set_param("charset", "utf-8")
    return fields | {"body": re.sub(r"(?m)^>(?=>*From )", "", body.get_content()).strip()}
