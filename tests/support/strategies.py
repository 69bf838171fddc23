from hypothesis import strategies as st

_scalars = st.none() | st.booleans() | st.integers(-5, 5) | st.floats(-5, 5) | st.text(max_size=6)
json_values = st.recursive(
    _scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
containers = st.lists(json_values, min_size=1, max_size=3) | st.dictionaries(
    st.text(max_size=3), json_values, min_size=1, max_size=3
)
_data = st.dictionaries(
    st.sampled_from(["content", "color", "height", "src"]), json_values, max_size=3
)
_floors = st.fixed_dictionaries(
    {"id": st.sampled_from("abcde"), "type": st.sampled_from([1, 2, 5, 6]), "data": _data}
)
pages = st.lists(_floors, max_size=4, unique_by=lambda floor: floor["id"])
odd_pages = json_values | st.lists(
    _floors | json_values | st.dictionaries(st.sampled_from(["id", "type", "data"]), json_values)
)
