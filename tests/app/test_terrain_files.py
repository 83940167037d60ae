import pytest

from planners.files.arrays import read_terrain


@pytest.mark.parametrize(
    "text",
    [
        "0.5,2,0\n1,0.25,3\n",
        "\ufeff0,5;2;0\r\n\r\n1;0,25;3\r\n;;\r\n",
        "  0.5   2  0\n  1  0.25  3",
        '\t"0.5"\t2\t0\t\r\t1\t2.5E-1\t3\t',
    ],
)
def test_heights_as_people_save_them(tmp_path, text):
    (tmp_path / "hills.csv").write_bytes(text.encode())
    assert read_terrain(tmp_path / "hills.csv").tolist() == [[0.5, 2, 0], [1, 0.25, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Heights\n1,2\n3,4", "title or header"),
        ("0,1,2\n5,5,5\n5,5,5", "title or header"),
        (",0,1\n0,5,5\n1,5,5", "title or header"),
        ("5,5\n5\n5,5\n5,5\n5,5", "line 2 has 1 cells"),
        ("5,5\n,5", "line 2, column 1"),
        ("7;1.250\n7;7", "line 1, column 2: .*thousands"),
        ("\n", "empty"),
    ],
)
def test_doubtful_heights_are_refused(tmp_path, text, message):
    (tmp_path / "hills.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"hills\.csv: .*{message}"):
        read_terrain(tmp_path / "hills.csv")
