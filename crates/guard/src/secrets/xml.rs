//! Reads the keys and values out of settings in XML.

use roxmltree::{Document, Node, ParsingOptions};

use super::formats;
use super::values::Setting;

/// The attributes and elements that say what the value beside them is.
const LABELS: [&str; 2] = ["name", "key"];

/// `None` if `text` is not XML.
pub fn settings(text: &str) -> Option<Vec<Setting>> {
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text.trim_start(), options).ok()?;
    let mut found = Vec::new();
    for node in document.descendants() {
        if node.is_comment() {
            // An old key that is commented out is often still valid.
            let inner = formats::settings(node.text().unwrap_or_default());
            found.extend(inner.into_iter().filter(Setting::is_a_named_credential));
        } else if node.is_element() && !is_a_label(node) {
            found.extend(in_element(node));
        }
    }
    Some(found)
}

fn in_element(element: Node) -> Vec<Setting> {
    let values = [element.attribute("value"), text_of(element)];
    let has_value = values.iter().any(Option::is_some);
    let own_label = LABELS.iter().find_map(|label| element.attribute(*label));
    let label_before = element
        .prev_sibling_element()
        .filter(|before| is_a_label(*before))
        .and_then(text_of);
    let name = own_label
        .or(label_before)
        .unwrap_or(element.tag_name().name());
    let others = element
        .attributes()
        .filter(|other| other.name() != "value" && !(has_value && LABELS.contains(&other.name())))
        .map(|other| Setting::new(other.name(), other.value()));
    let own = values.into_iter().flatten();
    own.map(|value| Setting::new(name, value))
        .chain(others)
        .collect()
}

/// As in `<name>…</name><value>…</value>`, and each `<key>` of a property list.
fn is_a_label(element: Node) -> bool {
    let next = element.next_sibling_element();
    LABELS.contains(&element.tag_name().name())
        && (next.is_some_and(|next| next.has_tag_name("value"))
            || element.document().root_element().has_tag_name("plist"))
}

fn text_of<'a>(element: Node<'a, '_>) -> Option<&'a str> {
    element
        .text()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_wherever_its_name_stands() {
        for text in [
            r#"<php><env name="DB_PASSWORD" value="made&amp;up1234"/><env name="DB" value="app"/></php>"#,
            "<appSettings>\n<add key=\"ApiToken\"\n value=\"made&amp;up1234\" /></appSettings>",
            r#"<add name="Main" connectionString="Server=db;Password=made&amp;up1234"/>"#,
            r#"<user name="admin" password="made&amp;up1234"/>"#,
            r#"<api key="made&amp;up1234"/>"#,
            r#"<string name="api_key">made&amp;up1234</string>"#,
            r#"<server xmlns="urn:a"><id>a</id><password><![CDATA[made&up1234]]></password></server>"#,
            "<property><name>db.password</name><value>made&amp;up1234</value></property>",
            "<!DOCTYPE plist><plist><dict><key>API_KEY</key><string>made&amp;up1234</string></dict></plist>",
            "<a><!-- <password>made&amp;up1234</password> --></a>",
        ] {
            let settings = settings(text).unwrap();
            let found: Vec<_> = settings.iter().filter_map(Setting::secret).collect();
            assert_eq!(found, ["made&up1234"], "{text}");
        }
    }
}
