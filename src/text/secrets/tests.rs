use super::*;

/// A made-up line of a key.
const LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7madeup0815xy";

fn shown(text: &str) -> String {
    Secrets::default().masked(text).replace(MASK, "*")
}

#[test]
fn tokens_are_known_by_their_shape() {
    let body = "madeUp0815madeUp0815madeUp0815";
    for start in ["ghp_", "glpat-", "sk_live_", "sk-ant-api03-", "sk-", "xoxb-12-", "AIza", "hf_", "npm_"] {
        assert_eq!(shown(&format!("key = \"{start}{body}\";")), "key = \"*\";", "{start}");
    }
    assert_eq!(shown(&format!("id AKIA{}.", "MADEUP0815MADEUP")), "id *.");
    assert_eq!(shown(&format!("eyJ{body}.eyJ{body}.{body} ok")), "* ok");
    assert_eq!(shown(&format!("Authorization: Bearer {body}")), "Authorization: Bearer *");
    assert_eq!(shown("postgres://app:n0t-f0r-you@db/app"), "postgres://app:*@db/app");
    assert_eq!(shown("A=1\nPGPASSWORD=n0t-f0r-you\nB=2"), "A=1\nPGPASSWORD=*\nB=2");
}

#[test]
fn code_and_placeholders_are_left_alone() {
    for text in [
        "sk-learn-is-a-library-for-python task-madeUp0815madeUp0815madeUp",
        "npm_config_registry npm_package_dependencies_webpack5 hf_hub_download",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx sk_test_your_key_here AKIAIOSFODNN7EXAMPLE",
        "Bearer ${token} Basic authentication",
        "postgres://postgres:postgres@localhost f\"mysql://{user}:{password2}@{host}\" http://localhost:8080/@me",
        "MAX_TOKENS=100000 API_KEY=$OTHER_KEY TOKEN=base64.decode(x) TOKEN_FILE=token2.json AUTH=true",
        "const A = \"-----BEGIN PRIVATE KEY-----\";\nlet other = something\nconst Z = \"-----END PRIVATE KEY-----\";",
    ] {
        assert_eq!(shown(text), text);
    }
}

#[test]
fn a_key_block_is_starred_line_by_line_however_it_is_printed() {
    let open = "-----BEGIN RSA PRIVATE KEY-----";
    let close = "-----END RSA PRIVATE KEY-----";
    for form in [
        "OPEN\nFULL\nFULL\nSHORT\nCLOSE\nafter",
        "1\tOPEN\n2\tFULL\n3\tSHORT\n4\tCLOSE",
        "./key:OPEN\n./key:FULL\n./key:SHORT\n./key:CLOSE",
        "{\"key\": \"OPEN\\nFULL\\nSHORT\\nCLOSE\\n\"}",
        "OPEN FULL FULL SHORT CLOSE",
        "OPEN\nProc-Type: 4,ENCRYPTED\n\nFULL\nFULL",
        "FULL\nSHORT\nCLOSE",
        "OPEN\nSHORT\nCLOSE",
    ] {
        let form = form.replace("OPEN", open).replace("CLOSE", close);
        let text = form.replace("FULL", LINE).replace("SHORT", "dGFpbA==");
        assert_eq!(shown(&text), form.replace("FULL", "*").replace("SHORT", "*"));
    }
    assert!(!has_key_block(&format!("-----BEGIN PUBLIC KEY-----\n{LINE}\n-----END PUBLIC KEY-----")));
}

#[test]
fn a_secret_file_gives_its_secret_values_and_no_others() {
    for text in [
        "DEBUG=true\nHOST=localhost\nREGION=eu-west-1\nEMPTY_ONE=\nexport DB_PASSWORD=wren-4711 # note",
        "APP_NAME=shopfront\nDB_PASSWORD=shopfront\nAPI_KEY=your-api-key-here\nSESSION='wren-4711'",
        "NODE_ENV=production\nDATABASE_URL=postgres://app:wren-4711@db.internal/app",
        "database:\n  user: shopfront\n  password: wren-4711",
        "{\"user\":\"shopfront\",\"clientSecret\":\"wren-4711\",\"args\":[\"--verbose\"]}",
        "instance_type = \"t3.medium\"\ndb_password = \"wren-4711\"",
        "define('DB_NAME', 'shopfront');\ndefine('DB_PASSWORD', 'wren-4711');",
        "machine example.invalid login shopfront password wren-4711",
        "localhost:5432:shop:app:wren-4711",
        "//registry.example.invalid/:_authToken=wren-4711",
        "wren-4711\r\n",
    ] {
        let mut values = values_in_secret_file(text);
        values.retain(|value| !value.ends_with("=wren-4711"));
        values.dedup();
        assert_eq!(values, ["wren-4711"], "{text}");
    }
}

#[test]
fn only_telling_variables_with_real_values_are_secret() {
    for (name, value, expected) in [
        ("AWS_SECRET_ACCESS_KEY", "/madeUp0815madeUp0815+x", true),
        ("PGPASSWORD", "swordfish", true),
        ("CI_JOB_TOKEN", "hunter2", true),
        ("OPENAI_API_KEY", "lm-studio", false),
        ("OPENAI_API_KEY", "sk-no-key-required", false),
        ("USE_AUTH", "true", false),
        ("AUTH_HOST", "login.example.invalid", false),
        ("GIT_AUTHOR_NAME", "Somebody", false),
        ("SSH_AUTH_SOCK", "/tmp/ssh-madeUp0815madeUp/agent.1", false),
        ("PWD", "/tmp/madeUp0815madeUp", false),
    ] {
        assert_eq!(is_secret_variable(name, value), expected, "{name}={value}");
    }
}

#[test]
fn a_value_that_a_cut_has_split_is_still_starred() {
    let secrets = Secrets::new(["wren4711heron0815".to_owned()]);
    let text = "a=wren4711h\n[… 9 bytes left out …]\nron0815 b, and wren4711…";
    assert_eq!(secrets.masked(text).replace(MASK, "*"), "a=*\n[… 9 bytes left out …]\n* b, and *…");
}

#[test]
fn kept_lines_get_their_values_back_and_other_stars_are_refused() {
    let secrets = Secrets::new(["wren-4711".to_owned(), "heron-0815".to_owned()]);
    let restore = |before: &str, after: &str| restored(before, &after.replace('*', MASK), &secrets).ok();
    let before = "a = wren-4711\nb = heron-0815\nc = 1\n";
    let kept = restore(before, "new\n  a = *\nb = *\nc = 2\n");
    assert_eq!(kept.as_deref(), Some("new\n  a = wren-4711\nb = heron-0815\nc = 2\n"));
    assert_eq!(restore(before, "b = *\n").as_deref(), Some("b = heron-0815\n"));
    assert_eq!(restore(before, "renamed = *\nb = *\nc = 1\n"), None);
    assert_eq!(restore("- wren-4711\n- heron-0815\n", "- *\n"), None);
    assert_eq!(restore(&format!("# {MASK}\n{before}"), "# *\nz = *\n"), None);
}

#[test]
fn any_text_keeps_its_lines() {
    let pieces = [
        "-----BEGIN PRIVATE KEY-----",
        "-----END PRIVATE KEY-----",
        "PRIVATE KEY-----",
        LINE,
        "\n",
        "\\",
        "n",
        "é",
        "…",
        "://",
        ":",
        "@",
        "TOKEN=",
        "ghp_",
        "Bearer ",
        "\"",
        "'",
        " ",
        "wren-4711",
        "=",
    ];
    let secrets = Secrets::new(["wren-4711".to_owned()]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let masked = secrets.masked(&text);
        assert_eq!(masked.matches('\n').count(), text.matches('\n').count(), "{text:?}");
        assert!(!masked.contains("wren-4711"), "{text:?}");
        assert!(values_in_secret_file(&text).iter().all(|value| text.contains(value)));
    }
}
