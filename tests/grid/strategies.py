"""Small random maps."""

from hypothesis import strategies as st


@st.composite
def maps(draw):
    height, width = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    cells = draw(st.lists(st.sampled_from("....##SGPHXC"), min_size=height * width, max_size=height * width))
    cells[draw(st.integers(0, len(cells) - 1))] = "S"
    return ["".join(cells[row * width :][:width]) for row in range(height)]
