from hypothesis import given, settings
from hypothesis import strategies as st

from gpufeat.io.delimited import decode

ACCENTS = st.text(st.characters(min_codepoint=0xA0, max_codepoint=0x9000), max_size=4)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(ACCENTS)
def test_utf8_with_few_accents_is_never_taken_for_another_encoding(name):
    text = f"id,x\n{name},1\n"
    assert decode(text.encode())[0] == text
