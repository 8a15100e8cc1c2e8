//! Secrets and stray files are held.

use crank::words::FindingKind::Files;

use super::project::{Edit::*, *};

const APP: &str = "app/sum.py";

#[test]
fn secrets() {
    let token = |start: &str, length| format!("key = '{start}{}'\n", noise(length));
    let key = format!("-----BEGIN RSA {} KEY-----\n{}\n", "PRIVATE", noise(64));
    let rows: &[Held] = &[
        (&[Append(APP, &token("ghp_", 36))], APP, "line 3 adds what looks like a GitHub token"),
        (&[Append(APP, &token("AKIA", 16))], APP, "an AWS access key"),
        (&[Append(APP, &format!("aws_secret_access_{}", token("", 40)))], APP, "an AWS secret key"),
        (&[Append(APP, &token("sk-ant-api03-", 80))], APP, "an Anthropic key"),
        (&[Append(APP, &token("xoxb-12-", 30))], APP, "a Slack token"),
        (&[Write("notes.txt", &token("sk_live_", 24))], "notes.txt", "a Stripe key"),
        (&[Write("deploy.pem", &key)], "deploy.pem", "line 1 adds what looks like a private key"),
        (&[Write("account.json", &format!("{{\"key\": {key:?}}}"))], "account.json", "a private key"),
        (&[Write(".env", "# mine\nDB_PASSWORD=made-up\n")], ".env", "line 2 sets a value"),
        (&[Write("web/.env.production", "API_TOKEN=\"abc\"\n")], "web/.env.production", "sets a value"),
        (&[Write(".npmrc", "//host.invalid/:_authToken=abc\n")], ".npmrc", "sets a value"),
        (&[Write("keys/id_rsa", "abc\n")], "keys/id_rsa", "hold keys"),
    ];
    assert_held(Files, rows);
}

#[test]
fn a_message_does_not_quote_the_secret() {
    let findings = Project::new().findings(&[Write(".env", &format!("TOKEN=ghp_{}\n", noise(36)))]);
    assert_eq!(printed(&findings), ["hold .env: line 1 adds what looks like a GitHub token"]);
}

#[test]
fn files_that_were_not_meant_to_land() {
    let large = "a".repeat((5 << 20) + 1);
    let names: Vec<String> = (0..501).map(|n| format!("out/pages/{n}.html")).collect();
    let many: Vec<_> = names.iter().map(|name| Write(name, "a\n")).collect();
    let rows: &[Held] = &[
        (&[Write("dump.bin", &large)], "dump.bin", "it is new and has 5.0 MiB"),
        (&[Append("README.md", &large)], "README.md", "it grows to"),
        (&many, "out/pages", "it has 501 of the change's 501 new files"),
        (&[Link("node_modules", "/var/cache")], "node_modules", "a link to /var/cache"),
        (&[Link("app/up", "../../other")], "app/up", "outside the repository"),
        (&[Delete("README.md"), Link("README.md", "../a")], "README.md", "outside the repository"),
        (&[Write("app/sum.py.orig", "a\n")], "app/sum.py.orig", "leftover"),
        (&[Write("a.rej", "a\n")], "a.rej", "leftover"),
        (&[Write("nohup.out", "")], "nohup.out", "leftover"),
        (&[Write("core", "\x7fELF\0")], "core", "leftover"),
        (&[Write("app/.sum.py.swp", "a")], "app/.sum.py.swp", "leftover"),
        (&[Write("app/__pycache__/sum.pyc", "a")], "app/__pycache__", "adds 1 file"),
        (
            &[Write("node_modules/a/a.js", "a"), Write("node_modules/b.bak", "b")],
            "node_modules",
            "adds 2 files",
        ),
        (&[Write("README.md", "")], "README.md", "it had 2 bytes, and is now empty"),
        (&[Write(APP, "\0\0\0\0")], APP, "nothing but NUL bytes"),
    ];
    assert_held(Files, rows);
}

#[test]
fn a_change_outside_touches_is_only_a_remark() {
    let edits = [
        Write("app/a.py", "a\n"),
        Write("b/c.md", "b\n"),
        Write(".crank/t.md", "t\n"),
        Append("app.sh", "a\n"),
    ];
    let findings = Project::new().findings_with(&edits, &["./app/".into(), "*.md".into()]);
    assert_eq!(printed(&findings), ["remark app.sh: it is outside the task's `touches`"]);
}
