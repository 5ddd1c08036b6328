import pytest

from engine.core.errors import InputError
from engine.core.recipe import read_recipe
from tests.support import write


@pytest.mark.parametrize(
    ("written", "ending"),
    [
        (r'"C:\Users\ann\paid.xlsx"', "C:/Users/ann/paid.xlsx"),
        (r'"new\table.csv"', "new/table.csv"),
        (r'"..\b\raa.csv"  # it is "old\n"', "b/raa.csv"),
        (r'"caf\u00e9.csv"', "café.csv"),
        (r'"a\\b.csv"', "a/b.csv"),
        (r"'new\table.csv'", "new/table.csv"),
    ],
)
def test_a_windows_path_is_read_as_it_was_meant(written, ending):
    recipe = read_recipe(write(f'model = "mack"\n[data]\nseparator = "\\t"\npath = {written}\n', "recipe.toml"))
    assert recipe.data.path.replace("\\", "/").endswith(ending)
    assert recipe.data.separator == "\t"


def test_a_backslash_in_other_text_has_a_way_out():
    with pytest.raises(InputError, match="single quotes"):
        read_recipe(write('model = "mack"\nname = "Motor\\UK"\n[data]\npath = "a.csv"\n', "recipe.toml"))
