import pytest
from dotboost import DotboostError
from dotboost.io.files import check_not_input


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_output_that_is_an_input_under_another_name_is_refused(tmp_path, link):
    photo, other, alias = (tmp_path / name for name in ("photo.png", "other.png", "alias.png"))
    photo.write_bytes(b"same")
    other.write_bytes(b"same")
    getattr(alias, link)(photo)
    check_not_input([other, tmp_path / "new.png"], [photo, alias, tmp_path / "missing.png"])
    for output, given in [(photo, photo), (alias, photo), (photo, alias)]:
        with pytest.raises(DotboostError, match=f"will not replace .*{output.name}"):
            check_not_input([other, output], [given])
