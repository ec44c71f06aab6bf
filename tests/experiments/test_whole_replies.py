import pytest

from derail.experiments.whole_replies import whole_replies

REPLY = "Mr. John F. Doe won in 1864. He then left. And more"


@pytest.mark.parametrize(("tokens", "ending"), [(1, "won in 1864."), (20, "He then left.")])
def test_a_reply_ends_with_the_sentence_that_it_is_in(lm, scripted, tokens, ending):
    model = scripted(lm.encode(REPLY))
    model.template = lambda messages: "Q"
    (reply,) = whole_replies(model, ["Who?"], tokens)
    assert reply.text.endswith(ending) and reply.finish_reason == "length"
