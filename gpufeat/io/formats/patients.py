"""A patient's id, as a table may hold it."""

import hashlib
import re

# What scanners and anonymisers write for "no id", once all but letters and digits is dropped.
_PLACEHOLDER = re.compile(
    r"0*|x+|9{4,}|"
    r"(patient|pat)?(anon|anonym(e|ous|i[sz]ed)?|unknown|unk|none|null|nan?|nil|no|empty|blank"
    r"|missing|removed|redacted|deidentified|default|dummy|test|temp|undefined|unspecified"
    r"|not(available|applicable|known|set|specified|provided|given))?(patient)?(id)?0*"
)


def patient_hash(patient_id: object) -> str | None:
    """Equal for one patient's images. None for a placeholder, which strangers share."""
    text = str(patient_id or "").strip(' \0"').casefold()
    if _PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", text)):
        return None
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
