prompts:
  - |-
    {{ n + 1 }} {{ n * 2 }} {{ n / 2 }} {{ n == 4 }} {{ n === 4 }} {{ n > 3 }} {{ "#" + n }}
    {{ (n / 8) | round }} {{ n | int + 1 }} {{ name | title }} {{ name | truncate(8) }}
    {{ name.toUpperCase() }} {{ name.includes("ann") }} {{ name | replace("a", "o") }} {{ name.split(" ")[0] }}
    {% set style = config | load %}{{ style.tone }} {{ (config | load).length }}
    {% macro quoted(text) %}"{{ text }}"{% endmacro %}{{ quoted(name) }} {# a comment #}
    {% raw %}{{ name }}{% endraw %} {% verbatim %}{% if %}{% endverbatim %} {name} {"n": 1}
    {%- for i in range(2) %} {{ i -}} {% endfor %} {{ "on" if flag else "off" }} {{ flag }} {{ price }}
providers: [echo]
defaultTest:
  assert: [{type: contains, value: "{{ (config | load).tone | default('x') }} "}]
tests:
  - vars: {n: 4, name: "ann-marie o'neil", config: '{"tone":"dry","length":"brief"}', flag: False, price: 1.10}
  - vars: {n: "4", name: Bo, config: '{"tone":"warm"}', flag: "false", price: 007}
  - vars: {n: 20.0, name: 李 华, config: '{}', flag: 0, price: 1_000}
