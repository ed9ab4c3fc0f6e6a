<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>urn:threadsift:topic:{{ topic|urlencode_strict }}</id>
  <title type="text">Helpful replies in {{ topic }}</title>
  <updated>{{ updated }}</updated>
  <author><name>threadsift</name></author>
  {%- for entry in entries %}
  <entry>
    <id>urn:threadsift:alert:{{ entry.id }}</id>
    <title type="text">{{ entry.card.title }}</title>
    <published>{{ entry.published }}</published>
    <updated>{{ entry.updated }}</updated>
    {%- for quote in entry.card.quotes %}
    {% if let Some(author) = quote.author %}<author><name>{{ author }}</name></author>{% endif %}
    {% if let Some(url) = quote.url %}<link rel="alternate" href="{{ url }}"/>{% endif %}
    <content type="text">{{ quote.text }}</content>
    {%- endfor %}
    <summary type="text">{{ entry.card.reason }}</summary>
  </entry>
  {%- endfor %}
</feed>
