//! Virtualenvs with an editable install, whose imports would read the user's checkout.

use crate::support::{World, landing::world_with_agent};

const DRAIN: &str = "crank worker --mode unsupervised --drain";

/// A project whose virtualenv is at `venv`. Its package is under `src/`, so only the install finds it.
fn world_with_editable_install(config: &str, venv: &str) -> World {
    let world = world_with_agent(config, "echo 'TOTAL = 0' > src/shop.py");
    world.write(".gitignore", ".venv\n__pycache__\n");
    world.write("pyproject.toml", "[project]\nname = 'shop'\n");
    world.write("src/shop.py", "TOTAL = 3\n");
    world.commit_all();
    let install = format!(
        r#"set -e; python3 -m venv --without-pip {venv}; cd {venv}; site=$(echo lib/*/site-packages)
        echo "$WORLD/repo/src" > "$site/__editable__.shop.pth"; echo 'WANTED = 3' > "$site/dependency.py"
        printf '#!%s\nimport dependency, shop\nassert shop.TOTAL == dependency.WANTED, "wrong total"\n' \
            "$PWD/bin/python" > bin/run-tests
        chmod +x bin/run-tests; bin/run-tests"#
    );
    world.sh(&install).ok();
    world
}

#[track_caller]
fn assert_only_sound_work_lands(world: &World, activate: &str) {
    world.sh(&format!("{activate}\n{DRAIN}")).exits(1);
    world.crank(&["why", "a"]).prints("wrong total");
    assert!(world.landed().is_empty());
    world.script_agent("echo 'TOTAL = 1 + 2' > src/shop.py; crank done");
    world.sh(&format!("{activate}\ncrank retry a; {DRAIN}")).ok();
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), ".crank/a.md\nsrc/shop.py");
}

#[test]
fn an_active_virtualenv_imports_the_worktrees_code_wherever_it_is() {
    for venv in [".venv", "../elsewhere"] {
        let world = world_with_editable_install("check = 'run-tests'", venv);
        assert_only_sound_work_lands(&world, &format!(". {venv}/bin/activate"));
        let pointer = world.sh(&format!("cat {venv}/lib/*/site-packages/*shop.pth")).ok();
        assert_eq!(pointer, format!("{}/src", world.repo.display()), "the user's own install is as it was");
    }
}

#[test]
fn a_copied_virtualenv_imports_the_worktrees_code() {
    for copy in ["copy = ['.venv']", "setup = 'cp -R \"$WORLD/repo/.venv\" .'"] {
        let world = world_with_editable_install(&format!("check = '.venv/bin/run-tests'\n{copy}"), ".venv");
        assert_only_sound_work_lands(&world, "");
    }
}

#[test]
fn a_linked_virtualenv_cannot_be_mapped_and_lands_nothing() {
    let config = "check = '.venv/bin/run-tests'\nsetup = 'ln -s \"$WORLD/repo/.venv\" .'";
    let world = world_with_editable_install(config, ".venv");
    world.drain().exits(1);
    world
        .crank(&["why", "a"])
        .prints("an editable install of the main checkout")
        .prints("install it in the worktree with `setup`");
    assert!(world.landed().is_empty());
}

#[test]
fn an_editable_install_of_a_subdirectory_with_no_virtualenv_imports_the_worktrees_code() {
    let world = world_with_agent(
        r#"check = "python3 -c 'import shop; exit(shop.BROKEN)'""#,
        "echo 'BROKEN = 1' > api/shop.py",
    );
    world.write("api/pyproject.toml", "");
    world.write("api/shop.py", "BROKEN = 0\n");
    world.write(".gitignore", "__pycache__\n");
    world.commit_all();
    world.sh(r#"site=$(python3 -m site --user-site); mkdir -p "$site"; echo "$PWD/api" > "$site/shop.pth"; python3 -c 'import shop'"#).ok();
    world.drain().exits(1);
    assert!(world.landed().is_empty());
}
