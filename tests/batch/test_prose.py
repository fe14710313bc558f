from tarslib.batch.prose import prose_html


def test_formulas_become_mathml_and_code_keeps_its_dollars():
    html = prose_html("Let $a < b_1$ and `$x$`.\n\n$$\\frac{a}{b}$$", [])
    assert html.count("<math") == 2
    assert "<mfrac>" in html
    assert "<code>$x$</code>" in html


def test_aligned_equations_get_a_row_each():
    assert prose_html(r"$$\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}$$", []).count("<mtr>") == 2


def test_a_broken_formula_stays_readable():
    assert '<code class="tex">\\left( a &lt;</code>' in prose_html("$\\left( a <$", [])


def test_markdown_from_an_output_holds_no_html():
    assert prose_html("<i>Heat</i>", [], allow_html=False) == "<p>&lt;i&gt;Heat&lt;/i&gt;</p>\n"
