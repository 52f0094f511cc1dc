import pytest
from pydantic import Field

from lad_core.errors import LadError
from lad_core.params import Params


class Knobs(Params):
    k: int = Field(5, ge=1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"k": 0}, "lof: k = 0 does not work; it should be greater than or equal to 1."),
        ({"kk": 1}, "lof: unknown key 'kk'; use one of: k."),
    ],
)
def test_a_wrong_value_gets_one_sentence(values, message):
    with pytest.raises(LadError) as caught:
        Knobs.parse(values, "lof")
    assert str(caught.value) == message
