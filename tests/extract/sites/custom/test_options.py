import pytest
from pydantic import ValidationError

from listwatch.extract.sites.custom.options import CustomOptions

GOOD = {"url": "https://example.org/", "rows": "#t tr", "fields": {"name": "td"}}


def field(name="note", **rule):
    return {"fields": {"name": "td", name: rule}}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"rows": "tr >"}, "rows: 'tr >' is not a valid CSS selector"),
        ({"rows": "//tr"}, "XPath is not supported"),
        ({"rows": "#t tr @id"}, "must select elements"),
        ({"next": "a[rel=next"}, "next: .* brackets do not pair up"),
        (field(selector="a::attr(href)"), 'fields.note: .* written "a @href"'),
        ({"rows": "items[?a=='b']", "fields": {"name": "lenght(a)"}}, "lenght\\(\\), which JMESPath does not have"),
        ({"rows": "items[]", "fields": {"name": "join(a)"}}, "wrong number of arguments"),
        ({"rows": "items[", "fields": {"name": "a || b"}}, "not a valid JMESPath expression"),
        ({"fields": {"size": "td"}}, "one of `key`, `path` and `name`"),
        ({"fields": {"name": "td", "Name": "th"}}, "given twice"),
        ({"fields": {"name": 1}}, "a selector in quotes"),
        (field(regex="("), "not a valid regular expression"),
        (field("modified", format="DD/MM/YYYY"), "has no year"),
        (field("modified", format="%Y-%M-%d"), "the month is %m"),
        (field("modified", format="%Y %I:%M"), "12-hour clock"),
        (field("modified", format="%Y %Q"), "strptime lacks"),
        (field("modified", format="%Y %Y"), "has one twice"),
        (field("size", format="huge"), "the format of a size"),
        (field("sha256", format="hex"), "only sizes and dates"),
        ({"kind": "two words"}, "not one word"),
        ({"page_step": 10}, "need `page_param`"),
    ],
)
def test_a_mistake_is_named_when_the_source_is_loaded(keys, said):
    with pytest.raises(ValidationError, match=said):
        CustomOptions(**GOOD | keys)


def test_the_schema_offers_both_forms_of_a_field():
    forms = CustomOptions.model_json_schema()["properties"]["fields"]["additionalProperties"]["anyOf"]
    assert forms == [{"type": "string"}, {"$ref": "#/$defs/FieldRule"}]
