//! The proposal for npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::checkout::Checkout;
use super::toolchain::{EVERY_FILE, Toolchain, strings};

/// Packages that write the repository's shared hooks or git config on install, and what stops each.
const HOOK_INSTALLERS: [(&str, &str); 5] = [
    ("husky", "HUSKY=0"),
    ("simple-git-hooks", "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1"),
    ("lefthook", "CI=true"),
    ("@evilmartians/lefthook", "CI=true"),
    ("yorkie", "CI=true"),
];
/// Commands that write the shared hooks whatever the environment says.
const HOOK_COMMANDS: [&str; 2] = ["lefthook install", "pre-commit install"];
/// Programs in install scripts that build nothing from the project's code.
const NOT_BUILDS: [&str; 7] =
    ["husky", "simple-git-hooks", "lefthook", "pre-commit", "patch-package", "only-allow", "is-ci"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
    Bun,
}

/// The files that show each manager. npm's come last, since a stray `npm install` often leaves one.
const MANAGER_BY_FILE: [(&str, Manager); 9] = [
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("pnpm-workspace.yaml", Manager::Pnpm),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
    (".yarnrc.yml", Manager::YarnBerry),
    ("yarn.lock", Manager::YarnClassic),
    ("package-lock.json", Manager::Npm),
    ("npm-shrinkwrap.json", Manager::Npm),
    ("bunfig.toml", Manager::Bun),
];

impl Manager {
    fn of(checkout: &Checkout, package: &Value) -> Manager {
        let by_file = |is_there: &dyn Fn(&str) -> bool| {
            MANAGER_BY_FILE.into_iter().find(|(file, _)| is_there(file)).map(|(_, manager)| manager)
        };
        let manager = match package["packageManager"].as_str().and_then(|field| field.split_once('@')) {
            Some(("npm", _)) => Some(Manager::Npm),
            Some(("pnpm", _)) => Some(Manager::Pnpm),
            Some(("bun", _)) => Some(Manager::Bun),
            Some(("yarn", version)) if version.starts_with("1.") => Some(Manager::YarnClassic),
            Some(("yarn", _)) => Some(Manager::YarnBerry),
            _ => by_file(&|file| checkout.tracks(file)).or_else(|| by_file(&|file| checkout.has(file))),
        };
        match manager {
            Some(Manager::YarnClassic) if checkout.text("yarn.lock").contains("\n__metadata:") => {
                Manager::YarnBerry
            }
            _ => manager.unwrap_or(Manager::Npm),
        }
    }

    /// The first is the one that the manager writes today.
    fn lock_files(self) -> &'static [&'static str] {
        match self {
            Manager::Npm => &["package-lock.json", "npm-shrinkwrap.json"],
            Manager::Pnpm => &["pnpm-lock.yaml"],
            Manager::YarnClassic | Manager::YarnBerry => &["yarn.lock"],
            Manager::Bun => &["bun.lock", "bun.lockb"],
        }
    }

    fn settings_files(self) -> &'static [&'static str] {
        match self {
            Manager::Npm => &[".npmrc"],
            Manager::Pnpm => &[".npmrc", "pnpm-workspace.yaml", ".pnpmfile.*"],
            Manager::YarnClassic => &[".npmrc", ".yarnrc"],
            Manager::YarnBerry => &[".yarnrc.yml", ".yarn"],
            Manager::Bun => &[".npmrc", "bunfig.toml"],
        }
    }

    fn install(self, is_locked: bool) -> &'static str {
        match (self, is_locked) {
            (Manager::Npm, true) => "npm ci",
            (Manager::Npm, false) => "npm install",
            (Manager::Pnpm, true) => "pnpm install --frozen-lockfile",
            (Manager::Pnpm, false) => "pnpm install --no-frozen-lockfile",
            (Manager::YarnClassic, true) => "yarn install --frozen-lockfile",
            (Manager::YarnClassic, false) => "yarn install",
            (Manager::YarnBerry, true) => "yarn install --immutable",
            (Manager::YarnBerry, false) => "yarn install --no-immutable",
            (Manager::Bun, true) => "bun install --frozen-lockfile",
            (Manager::Bun, false) => "bun install",
        }
    }

    fn program(self) -> &'static str {
        match self {
            Manager::Npm => "npm",
            Manager::Pnpm => "pnpm",
            Manager::YarnClassic | Manager::YarnBerry => "yarn",
            Manager::Bun => "bun",
        }
    }

    fn test(self) -> &'static str {
        match self {
            Manager::Npm => "npm test",
            Manager::Pnpm => "pnpm test",
            Manager::YarnClassic | Manager::YarnBerry => "yarn test",
            Manager::Bun => "bun run test",
        }
    }

    fn test_members(self) -> &'static str {
        match self {
            // Yarn 1 has no such command that skips a package without the script.
            Manager::Npm | Manager::YarnClassic => "npm test --workspaces --if-present",
            Manager::Pnpm => "pnpm --recursive test",
            Manager::YarnBerry => "yarn workspaces foreach --all run test",
            Manager::Bun => "bun run --filter '*' test",
        }
    }
}

pub fn detect(checkout: &Checkout) -> Option<Toolchain> {
    let from = checkout.first_tracked(&["package.json"])?;
    let package = Some(checkout.json(from)).filter(Value::is_object)?;
    let manager = Manager::of(checkout, &package);
    let members = members(checkout, &package);
    let lock_file = checkout.first_tracked(manager.lock_files());
    let mut toolchain = Toolchain {
        from: from.to_owned(),
        setup: vec![setup(manager, lock_file.is_some(), &package)],
        test: test(checkout, manager, &package, &members)
            .map(|test| after_build(checkout, manager, &package, &members, test)),
        keep: strings(&["**/node_modules"]),
        setup_inputs: strings(&[&["**/package.json", "patches"], manager.settings_files()].concat()),
        ..Toolchain::default()
    };
    if manager == Manager::YarnBerry {
        toolchain.keep.extend(strings(&[".yarn", ".pnp.*"]));
    }
    if members.iter().chain([&package]).any(builds_on_install) {
        toolchain.setup_inputs.push(EVERY_FILE.to_owned());
    }
    Some(toolchain.with_lock_file(checkout, lock_file.unwrap_or(manager.lock_files()[0])))
}

/// Returns the manifests of the packages below the top, if the project is a workspace.
fn members(checkout: &Checkout, package: &Value) -> Vec<Value> {
    // pnpm keeps its settings in this file, also for a single package.
    let is_pnpm_workspace =
        checkout.text("pnpm-workspace.yaml").lines().any(|it| it.starts_with("packages:"));
    if package["workspaces"].is_null() && !is_pnpm_workspace {
        return Vec::new();
    }
    let manifests = checkout.tracked.iter().filter(|path| path.ends_with("/package.json"));
    manifests.map(|path| checkout.json(path)).collect()
}

fn install_scripts(package: &Value) -> impl Iterator<Item = &str> {
    let names = ["preinstall", "install", "postinstall", "prepare"];
    names.into_iter().filter_map(|name| package["scripts"][name].as_str())
}

fn builds_on_install(package: &Value) -> bool {
    let is_build = |command: &str| {
        !["", "true", "exit 0"].contains(&command) && !NOT_BUILDS.iter().any(|name| command.contains(name))
    };
    install_scripts(package).flat_map(|script| script.split(['&', '|', ';'])).map(str::trim).any(is_build)
}

/// Returns an install that leaves the hooks alone, since all worktrees share them with the main checkout.
fn setup(manager: Manager, is_locked: bool, package: &Value) -> String {
    let mut words: Vec<&str> = Vec::new();
    for (name, variable) in HOOK_INSTALLERS {
        let range = ["dependencies", "devDependencies"].iter().find_map(|list| package[list][name].as_str());
        let Some(range) = range else { continue };
        let major = range.trim_start_matches(['^', '~']).split('.').next().unwrap_or_default();
        let is_old_husky = name == "husky" && major.parse::<u32>().is_ok_and(|major| major < 5);
        words.push(if is_old_husky { "HUSKY_SKIP_INSTALL=1" } else { variable });
    }
    words.push(manager.install(is_locked));
    if install_scripts(package).any(|script| HOOK_COMMANDS.iter().any(|command| script.contains(command))) {
        words.push(if manager == Manager::YarnBerry { "--mode=skip-build" } else { "--ignore-scripts" });
    }
    words.join(" ")
}

/// Puts the build before the tests, where the packages of a workspace import each other's built files.
fn after_build(
    checkout: &Checkout,
    manager: Manager,
    package: &Value,
    members: &[Value],
    test: String,
) -> String {
    let scripts = &package["scripts"];
    let is_built = |manifest: &String| {
        let (Some(dir), member) = (manifest.strip_suffix("package.json"), checkout.json(manifest)) else {
            return false;
        };
        let exported = &member["exports"]["."];
        let entries =
            [&member["main"], &member["exports"], exported, &exported["import"], &exported["default"]];
        let entry = entries.into_iter().find_map(Value::as_str).map(|it| it.trim_start_matches("./"));
        let top = entry.and_then(|entry| entry.split_once('/')).map(|(top, _)| format!("{dir}{top}/"));
        top.is_some_and(|top| !checkout.tracked.iter().any(|path| path.starts_with(&top)))
    };
    let builds_itself = scripts["pretest"].is_string()
        || test_script(package)
            .is_some_and(|it| ["build", "turbo", "nx "].iter().any(|word| it.contains(word)));
    let is_needed = scripts["build"].is_string()
        && !builds_itself
        && !builds_on_install(package)
        && !members.is_empty()
        && checkout.tracked.iter().filter(|path| path.ends_with("/package.json")).any(is_built);
    if is_needed { format!("{} run build && {test}", manager.program()) } else { test }
}

fn test_script(package: &Value) -> Option<&str> {
    // `npm init` writes a test script that only fails.
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))
}

fn test(checkout: &Checkout, manager: Manager, package: &Value, members: &[Value]) -> Option<String> {
    if let Some(script) = test_script(package) {
        // Without this, Create React App watches for changes and never exits.
        let variable = if script.contains("react-scripts test") { "CI=true " } else { "" };
        return Some(format!("{variable}{}", manager.test()));
    }
    if members.iter().any(|member| test_script(member).is_some()) {
        return Some(manager.test_members().to_owned());
    }
    let has_test_files = checkout.tracks_name(|name| name.contains(".test.") || name.contains(".spec."));
    (manager == Manager::Bun && has_test_files).then(|| "bun test".to_owned())
}
