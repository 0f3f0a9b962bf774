//! A script for `sed` is judged by what it would print.

use super::Project;

#[test]
fn blocks_ranges_and_jumps_are_followed() {
    let project = Project::new();
    project.expect(
        "",
        r#"
        sed -n '/^PORT/{p;q}' .env
        sed -n '/^PORT=/ { s/.*=//; p; }' .env
        sed -n '/^PORT=/{s///p}' .env
        sed '/^#/!{s/=.*/=***/}' .env
        sed -n '/=/{/^#/!{s/=.*//;p}}' .env
        sed -n -e '/KEY/{' -e 's/=.*/ is set/p' -e '}' .env
        sed -E '/key|url/I{s/=.{4,}/=;/}' .env
        sed '/^PORT/b;s/=.*//' .env
        sed 's/=[0-9]*$/=number/;t;s/=.*/=text/' .env
        sed -n '/API_KEY/{=}' .env
        sed '/API/,$d' .env
        sed 1q .env
    "#,
    );
    project.expect(
        "show-secret",
        r#"
        sed -n '/^API/{p;q}' .env
        sed -n '/^PORT/{n;p}' .env
        sed -n '/^PORT/!{p}' .env
        sed '/^PORT/{s/=.*//}' .env
        sed -n '/API/{p;s/=.*//}' .env
        sed -n '/PORT/,/API/{p}' .env
        sed '/API/b;s/=.*//' .env
        sed -n '/API/{h};${x;p}' .env
        sed 2q .env
    "#,
    );
}
