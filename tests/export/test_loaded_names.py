"""A loaded model's name stands for its formula."""

from conftest import last, said


def test_it_carries_its_family_weights_errors_and_where():
    start = "load example tips\n"
    fit = "fit party ~ meal + tip family poisson weights bill robust where tip > 2 as m\n"
    before = last(f"{start}{fit}save to m.model\nfit m - meal as n").tables["coefficients"]
    assert last(f"{start}load m.model\nfit m - meal as n").tables["coefficients"].equals(before)


def test_its_search_is_not_repeated_and_it_says_so():
    last("load example tips\nstep backward tip ~ bill + meal\nsave to s.model")
    assert "not for its search" in said(last("load example tips\nload s.model\nfit s"))
