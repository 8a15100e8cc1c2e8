//! Codex's sandbox, as a permission profile named `crank`.

use anyhow::Result;

use super::{add_settings, string, user_config};
use crate::agent::{Harness, Invocation, tool_caches};
use crate::config::Permissions;
use crate::sys::{env, files, git::paths::RepoPaths, text};

const UNSET_PROXIES: &str =
    r#"for name in $(env | sed -nE 's/^([A-Za-z_]+_(PROXY|proxy))=.*/\1/p'); do unset "$name"; done"#;

/// Adds the sandbox. Under `auto` nobody can let a command out of it, so tests have to work inside.
pub fn add(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    add_settings(invocation, &profile(harness));
    if harness.permissions != Permissions::Auto {
        return Ok(());
    }
    for (variable, value) in tool_caches::prepare(harness)? {
        set_for_commands(invocation, variable, &value);
    }
    let own_network = || user_config()?.get("permissions")?.get("crank")?.get("network").map(drop);
    if own_network().is_none() {
        allow_loopback(invocation);
        hide_proxy(invocation, harness)?;
    }
    Ok(())
}

/// Opens the git directory for commits and reports, but not its hooks and config: they allow an escape.
fn profile(harness: &Harness) -> [String; 2] {
    let RepoPaths { common_dir, git_dir, .. } = harness.git;
    let hooks = common_dir.join("hooks");
    let config = common_dir.join("config");
    let access = [(common_dir, "write"), (git_dir, "write"), (&hooks, "read"), (&config, "read")];
    let rules = access.map(|(path, access)| format!("{}=\"{access}\"", string(&path.to_string_lossy())));
    [
        r#"default_permissions="crank""#.to_owned(),
        format!(r#"permissions.crank={{extends=":workspace",filesystem={{{}}}}}"#, rules.join(",")),
    ]
}

fn set_for_commands(invocation: &mut Invocation, variable: &str, value: &str) {
    add_settings(invocation, &[format!("shell_environment_policy.set.{variable}={}", string(value))]);
}

/// Lets commands listen on a port. Codex allows that only behind its proxy, which is given no host.
fn allow_loopback(invocation: &mut Invocation) {
    // Without the proxy, `enabled` opens the whole network. Unlike `-c`, this flag fails on an unknown name.
    invocation.add(["--enable", "network_proxy"]);
    invocation.add(["-c", "permissions.crank.network={enabled=true,allow_local_binding=true}"]);
}

/// Makes commands find no network, as Codex kills one that asks the proxy for a host, even to look for updates.
///
/// Codex sets the proxy's variables last, so only the shell's start-up file can unset them.
fn hide_proxy(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let dir = harness.private_dir.join("codex-shell");
    let for_bash = dir.join("bash-env");
    files::write(&for_bash, start_up_file("BASH_ENV", "${BASH_ENV-}"))?;
    files::write(&dir.join(".zshenv"), start_up_file("ZDOTDIR", "${ZDOTDIR:-$HOME}/.zshenv"))?;
    set_for_commands(invocation, "BASH_ENV", &for_bash.to_string_lossy());
    set_for_commands(invocation, "ZDOTDIR", &dir.to_string_lossy());
    Ok(())
}

/// Returns a script that unsets the proxies, gives `variable` back to the user, and runs their `own_file`.
fn start_up_file(variable: &str, own_file: &str) -> String {
    let restore = match env::get(variable) {
        Some(value) => format!("export {variable}={}", text::quoted(&value)),
        None => format!("unset {variable}"),
    };
    format!("{UNSET_PROXIES}\n{restore}\nif [ -r \"{own_file}\" ]; then . \"{own_file}\"; fi\n")
}
