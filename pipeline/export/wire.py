"""Arrow to protobuf's wire format."""

from __future__ import annotations

import ptars
import pyarrow as pa
from google.protobuf.message import Message


def encode(message: type[Message], rows: pa.Table) -> bytes:
    """Each row as a `message`, end to end, which protobuf reads as one message with all their items."""
    descriptor = message.DESCRIPTOR
    handler = ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)
    encoded = (handler.record_batch_to_array(batch) for batch in rows.to_batches())
    return b"".join(b"".join(messages.to_pylist()) for messages in encoded)
