"""docs/reference/python.md says what the source says."""

from . import reference


def test_the_page_is_current():
    """Rendering also fails if a public name has no docstring, or belongs to no section."""
    assert reference.PAGE.read_text() == reference.render(), reference.__doc__
