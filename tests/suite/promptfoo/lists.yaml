prompts:
  - |-
    {{ xs.length }} of {{ xs }}; {{ xs | join(" ") }}; {{ xs.join("+") }}; [{{ xs[0] }}] [{{ xs | last }}]
    {% if xs %}a list{% endif %} {% if xs.length > 1 %}several{% endif %} {{ 2 in xs }}
    {% for x in xs %}{{ loop.index }}/{{ loop.length }}={{ x }}{% else %}none{% endfor %}
    {% for key, value in order %}{{ key }}={{ value }};{% endfor %}
    {% for item in order.items %}<{{ item }}>{% endfor %} {{ order.length }} {{ word.length }}
    {% for key, value in order | dictsort %}{{ key }}{% endfor %} {{ order | list | dump }}
    {% for x in nothing %}never{% endfor %}{{ order | dump }} {{ xs | dump(2) }}
providers: [echo]
defaultTest:
  assert: [{type: contains, value: "{{ xs.length }} of 1"}]
tests:
  - vars: {xs: [1, 2.5, null], order: {items: [3, 4], length: long}, word: naïve}
  - vars: {xs: [], order: {}, word: ""}
  - vars: {xs: [1], order: {items: []}, word: "a😀"}
