use super::*;

fn policy(mode: Mode, allow: &[&str], deny: &[&str]) -> Policy {
    let folders = Folders { root: "/home/u/project".into(), home: "/home/u".into() };
    let parse =
        |text: &&str| Rule::parse(text, "test", &["glob", "git_push"], &folders, &Path::to_owned).unwrap();
    let allow = allow.iter().map(parse).collect();
    let deny = deny.iter().map(parse).collect();
    Policy {
        folders,
        mode,
        allow,
        deny,
        ask: Vec::new(),
        run_unasked: Vec::new(),
        other_projects: None,
        strict: false,
        by_default: Unasked { reads: true, writes: false, commands: false },
    }
}

fn file(usage: Use, path: &str) -> AccessRequest {
    let accesses = vec![Access::File(usage, Place::at(&Path::new("/home/u/project").join(path)))];
    AccessRequest { tool: "some_tool".to_owned(), argument: path.to_owned(), accesses }
}

fn command(line: &str) -> AccessRequest {
    let accesses = vec![Access::Run { line: CommandLine::parse(line), operands: Vec::new() }];
    AccessRequest { tool: "run_command".to_owned(), argument: line.to_owned(), accesses }
}

/// y, ? or n.
fn sign(policy: &Policy, request: &AccessRequest) -> char {
    match policy.decide(request) {
        Verdict::Allow => 'y',
        Verdict::Ask { .. } => '?',
        Verdict::Deny(_) => 'n',
    }
}

#[test]
fn mode_by_access_by_rule() {
    let modes = [Mode::Default, Mode::AcceptEdits, Mode::Plan, Mode::Explore, Mode::BypassPermissions];
    let accesses = vec![Access::External { operands: Vec::new() }];
    let external =
        AccessRequest { tool: "mcp__db__run_query".to_owned(), argument: "SELECT 1".to_owned(), accesses };
    // Each row: the access, a broad rule and one that names the place, then the verdicts by mode
    // with no rule, allowed broadly and allowed by name. Denied, it is always n.
    for (request, broad, named, expected) in [
        (file(Use::Read, "src/a"), "Read", "read_file:src/**", ["yyyyy", "yyyyy", "yyyyy"]),
        (file(Use::Edit, "src/a"), "Edit", "Edit(src/*)", ["?ynny", "yynny", "yynny"]),
        (file(Use::Create, "src/a"), "Write", "Write(src/)", ["?ynny", "yynny", "yynny"]),
        (file(Use::Delete, "src/a"), "remove", "remove:src/a", ["??nny", "yynny", "yynny"]),
        (command("npm test -x"), "Bash", "Bash(npm test:*)", ["??nny", "yynny", "yynny"]),
        (external, "mcp__db", "mcp__db__run.query:SELECT *", ["??nny", "yynny", "yynny"]),
        (file(Use::Read, ".env"), "Read(**)", "Read(.env*)", ["????y", "????y", "yyyyy"]),
        (file(Use::Read, "/home/u/.cargo/a"), "Read", "read_file:~/.cargo/**", ["????y", "????y", "yyyyy"]),
        (file(Use::Read, "/home/u/.ssh/id_rsa"), "Read(~/**)", "Read(~/.ssh/*)", ["????y", "????y", "yyyyy"]),
        (file(Use::Edit, ".git/config"), "Write(**)", "Edit(.git/**)", ["??nny", "??nny", "yynny"]),
        (
            file(Use::Create, ".MISAR/hooks/a.sh"),
            "Write",
            "Write(.MISAR/hooks/*)",
            ["??nny", "??nny", "yynny"],
        ),
        (file(Use::Create, "/tmp/a"), "Write", "Write(//tmp/**)", ["??nny", "??nny", "yynny"]),
    ] {
        let signs = |allow: &[&str], deny: &[&str]| {
            modes.iter().map(|mode| sign(&policy(*mode, allow, deny), &request)).collect::<String>()
        };
        assert_eq!([signs(&[], &[]), signs(&[broad], &[]), signs(&[named], &[])], expected, "{named}");
        assert_eq!([signs(&[named], &[broad]), signs(&[broad], &[named])], ["nnnnn"; 2], "{named}");
    }
}

#[test]
fn the_stances_redefine_the_default_mode_alone() {
    let signs = |mode, by_default| {
        let policy = Policy { by_default, ..policy(mode, &[], &[]) };
        let requests =
            [file(Use::Read, "a"), file(Use::Edit, "a"), file(Use::Delete, "a"), command("make $X")];
        requests.iter().map(|request| sign(&policy, request)).collect::<String>()
    };
    let flipped = Unasked { reads: false, writes: true, commands: true };
    assert_eq!(
        [Mode::Default, Mode::AcceptEdits, Mode::Explore].map(|mode| signs(mode, flipped)),
        ["?y?y", "yy??", "ynnn"]
    );
}

#[test]
fn a_wildcard_rule_allows_only_plain_commands() {
    let policy =
        policy(Mode::Default, &["run_command:git *", "Bash(npm test:*)", "Bash(find *)", "Bash(sed *)"], &[]);
    for line in [
        "git status && git diff",
        "git log --grep 'a && b'",
        "git commit -m \"a; b\" || git status",
        "git diff HEAD~1 2>&1",
        "npm test",
        "npm  test -x >/dev/null",
        "git --no-pager log -- config",
        "find . -name '*.rs'",
        "sed -n 1,9p a",
        "git log -c",
        "git grep \"end$\"",
        "git status # check",
        "git log @{u}..HEAD",
        "cd /home/u/project && npm test",
    ] {
        assert_eq!(sign(&policy, &command(line)), 'y', "{line}");
    }
    for line in [
        "git status && touch x",
        "git status; touch x",
        "git status | sh",
        "git status\ntouch x",
        "git log $(touch x)",
        "git log > x",
        "git log `touch x`",
        "git log \"$(touch x)\"",
        "git log $X",
        "X=1 git log",
        "export X=1; git log",
        "git log &",
        "(git log)",
        "git log <(touch x)",
        "git log \\\n; touch x",
        "git log\rtouch x",
        "git add *",
        "git log {a,b}",
        "git log '",
        "npm testx",
        "git -c core.pager=x log",
        "git fetch --upload=x",
        "git rebase -ix y",
        "git config alias.x '!y'",
        "find . -exec x {} +",
        "sed -n '1e x' a",
        "'git status'",
        "git log >/dev/null --output=x",
        "git log >& x",
        "> x",
        "gitx",
        "cd .. && git log",
        "git log\n\\touch x",
    ] {
        assert_eq!(sign(&policy, &command(line)), '?', "{line}");
    }
}

#[test]
fn a_deny_rule_matches_any_part() {
    let policy = policy(Mode::BypassPermissions, &[], &["Bash(rm -rf *)", "Bash(git push:*)"]);
    for line in [
        "rm -rf x",
        "ls && rm  -rf x",
        "echo $(rm -rf x)",
        "if true; then rm -rf x; fi",
        "X=1 /bin/rm '-rf' x",
        "sudo timeout 5 rm -rf x",
        "bash -c 'cd a; rm -rf x'",
        "find . -exec rm -rf {} +",
        "r\\\nm -rf x",
        "git -C a push",
    ] {
        assert_eq!(sign(&policy, &command(line)), 'n', "{line}");
    }
    assert_eq!(sign(&policy, &command("echo rm -rf x")), 'y');
    for (rule, line) in [
        ("Bash(rm  -rf\u{a0}*)", "rm -rf x"),
        ("Bash(rm -rf \"x\")", "rm -rf x"),
        ("git_push", "git push origin"),
    ] {
        assert_eq!(sign(&self::policy(Mode::BypassPermissions, &[], &[rule]), &command(line)), 'n', "{rule}");
    }
}

#[test]
fn a_denied_name_or_folder_is_denied_wherever_it_may_be_meant() {
    let policy = policy(Mode::BypassPermissions, &[], &["Read(.env)", "Read(/vault)", "write_file:docs"]);
    for request in [
        file(Use::Read, "a/b/.ENV"),
        file(Use::Read, "vault/a/b"),
        file(Use::Edit, "docs/a"),
        file(Use::Delete, "docs/a"),
    ] {
        assert_eq!(sign(&policy, &request), 'n', "{}", request.argument);
    }
    assert_eq!(sign(&policy, &file(Use::Read, "docs/a")), 'y');
}

#[test]
fn an_ask_rule_comes_after_deny_and_before_every_allowance() {
    let ask = policy(Mode::Default, &["Bash(git push:*)", "Read(notes)", "Edit(db/**)"], &[]).allow;
    for mode in [Mode::Default, Mode::AcceptEdits, Mode::BypassPermissions] {
        let policy =
            Policy { ask: ask.clone(), ..policy(mode, &["Bash", "Write"], &["Bash(git push -f:*)"]) };
        let requests = [
            command("git status"),
            command("git status && git -C . push"),
            command("git push -f"),
            file(Use::Read, "a/notes"),
            file(Use::Create, "db/a"),
        ];
        assert_eq!(requests.iter().map(|request| sign(&policy, request)).collect::<String>(), "y?n??");
        assert!(!policy.sweeps(&Place::at("/home/u/project/notes".as_ref())));
    }
}

#[test]
fn grants_do_not_add_up_to_a_command_that_nobody_saw() {
    let seen = [
        "find . -type f | wc -l",
        "echo old.tmp | xargs rm",
        "cd vendor && git checkout .",
        "test -f lock && rm -r build",
        "cd docs",
        "sh",
        "cat setup.sh",
        "make clean",
        "cd /home/u/project && cargo test 2>&1 | tail",
    ];
    let mut granted = policy(Mode::Default, &["Bash(git log *)"], &[]);
    for line in seen {
        let Verdict::Ask { rules, .. } = granted.decide(&command(line)) else { panic!("{line}") };
        let rules = policy(Mode::Default, &[&rules[0]], &[]).allow;
        granted.allow.extend(rules.into_iter().map(Rule::into_grant));
    }
    for line in seen.into_iter().chain(["cargo test | tail", "make clean && git log"]) {
        assert_eq!(sign(&granted, &command(line)), 'y', "{line}");
    }
    for line in [
        "find . -type f | xargs rm",
        "git checkout .",
        "rm -r build",
        "cd docs && make clean",
        "cat setup.sh | sh",
        "git log | sh",
    ] {
        assert_eq!(sign(&granted, &command(line)), '?', "{line}");
    }
    let Verdict::Ask { rules, .. } = granted.decide(&command("rm a\nls b")) else { panic!() };
    assert!(rules.is_empty(), "{rules:?} would allow `rm a ls b`");
}

#[test]
fn likely_secrets_and_start_up_files_are_known_by_name() {
    let policy = policy(Mode::AcceptEdits, &[], &[]);
    for (usage, expected, names) in [
        (
            Use::Read,
            '?',
            ".env.prod .ENV-ci .env~ a/prod.auto.tfvars x.tfstate.backup id_rsa_work k8s/db-secret.yaml \
             gcp_credentials.json .docker/config.json .git/config .secrets/db auth.json secrets.yml.bak",
        ),
        (
            Use::Read,
            'y',
            ".env.example .env-sample secrets.example.yml id_rsa.pub id_rsa_test.go src/secrets.rs config.json \
             locales/en/auth.json pkg/credentials .environment main.tf",
        ),
        (
            Use::Edit,
            '?',
            ".github/workflows/a.yml Jenkinsfile lefthook.yml api/.cargo/config.toml .claude/commands/a.md \
             mise.local.toml .venv/bin/activate node_modules/.bin/tsc .devcontainer/Dockerfile .lvimrc",
        ),
        (Use::Edit, 'y', ".github/CODEOWNERS Cargo.toml package.json Makefile src/hooks/use.ts AGENTS.md"),
    ] {
        for name in names.split_whitespace() {
            assert_eq!(sign(&policy, &file(usage, name)), expected, "{name}");
        }
    }
}

fn random_text(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn an_offered_rule_allows_its_own_request_and_no_other() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = ["a", "b", " ", "*", "?", "[", "]", "{", "}", ",", ":", "(", ")", "\\", "é", "'", "!"];
    for round in 0..1000 {
        let texts = [(); 2].map(|()| format!("x{}x", random_text(&mut random, &pieces, 3)));
        let request = |text: &String| match round % 2 {
            0 => file(Use::Edit, text),
            _ => command(&CommandLine::of_words(&["cargo".into(), text.clone()]).source),
        };
        let Verdict::Ask { rules, .. } = policy(Mode::Default, &[], &[]).decide(&request(&texts[0])) else {
            panic!("{texts:?}")
        };
        let granted = policy(Mode::Default, &rules.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        assert_eq!(sign(&granted, &request(&texts[0])), 'y', "{rules:?} {texts:?}");
        assert_eq!(sign(&granted, &request(&texts[1])) == 'y', texts[0] == texts[1], "{rules:?} {texts:?}");
        assert_eq!(sign(&granted, &command(&format!("{} more", request(&texts[0]).argument))), '?');
    }
}

#[test]
fn a_line_that_counts_as_plain_is_split_as_bash_splits_it() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces = [
        "p", "q", "p ", "q ", " ", " ", "a", "'", "'", "\"", "\"", "\\", ";", " && ", "\n", "#", "$", "`",
        "(", ")", "{", "}", ",", "=", "~", "*", "!", "\t", "-", "é", "<", "1", "]", "@", "%",
    ];
    let lines = (0..40_000)
        .map(|_| format!("p {}", random_text(&mut random, &pieces, 9)))
        .map(|text| (CommandLine::parse(&text), text));
    let known = |line: &CommandLine| {
        line.parts.iter().all(|part| part.words.first().is_some_and(|name| name == "p" || name == "q"))
    };
    let plain: Vec<_> = lines.filter(|(line, _)| line.caution.is_none() && known(line)).collect();
    assert!(plain.len() > 2000);

    // bash runs them with no PATH in an empty folder; p and q print their words, and anything else that is run says so.
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("lines"),
        plain.iter().map(|(_, text)| format!("{text}\0")).collect::<String>(),
    )
    .unwrap();
    let script = r#"PATH=; p() { printf '%s\1' p "$@"; printf '\2'; }; q() { printf '%s\1' q "$@"; printf '\2'; }
        command_not_found_handle() { printf 'other\2'; }; while IFS= read -rd '' line; do eval "$line"; printf '\3'; done < lines"#;
    let output =
        std::process::Command::new("bash").args(["-c", script]).current_dir(folder.path()).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.matches('\u{3}').count(), plain.len());
    for ((line, text), ran) in plain.iter().zip(output.split('\u{3}')) {
        let parsed: String = line.parts.iter().map(|part| part.words.join("\u{1}") + "\u{1}\u{2}").collect();
        // Nothing at all runs where bash finds a syntax error.
        assert!(ran == parsed || ran.is_empty(), "{text:?}: bash {ran:?}, parser {parsed:?}");
    }
}
