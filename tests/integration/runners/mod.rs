//! Runs on another machine, through a real sshd. It listens on the loopback of namespaces of its own.

mod faults;
mod leftovers;
mod work;

use std::path::PathBuf;

use crate::support::{Background, World, bin_dir};

/// A world whose user has the runner `box`.
struct Scene {
    world: World,
    _sshd: Sshd,
}

/// Killing it ends all that runs in its namespaces.
struct Sshd(Option<Background>);

impl Drop for Sshd {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Background::kill);
    }
}

impl std::ops::Deref for Scene {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

const SSHD: &str = r#"cd "$WORLD"; mkdir far
for key in host user; do ssh-keygen -qt ed25519 -N '' -f $key; done
echo "127.0.0.1 $(cat host.pub)" > known
exec unshare $1 --net --mount --pid --fork --mount-proc --kill-child sh -c '
    PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; mount -t tmpfs none /run; mkdir /run/sshd
    $(command -v sshd) -De -f /dev/null -h "$WORLD/host" -o ListenAddress=127.0.0.1 -o "SetEnv HOME=$WORLD/far" \
        -o "AuthorizedKeysFile $WORLD/user.pub" -o StrictModes=no -o PermitUserRC=no -o PidFile=none & wait'"#;

/// The file `disk` names the runner's CRANK_HOME, so that a test can take the disk away. `no-runner` refuses all.
const SSH: &str = r#"[ ! -e "$WORLD/no-runner" ] || { echo 'no route to box' >&2; exit 255; }
echo $$ > "$WORLD/ssh-pid"
exec nsenter -t $1 $2 --net ssh -F /dev/null -i "$WORLD/user" -o BatchMode=yes -o "UserKnownHostsFile $WORLD/known" \
    -o KexAlgorithms=curve25519-sha256 127.0.0.1 \
    env -i WORLD="$WORLD" HOME="$WORLD/far" CRANK_HOME="$WORLD/far/$(cat "$WORLD/disk")" PATH="$(cat "$WORLD/far-path")" sh"#;

impl Scene {
    /// `runner` is more of the runner's table.
    fn new(config: &str, runner: &str) -> Scene {
        let world = World::new();
        world.configure(config);
        world.commit_all();
        let (unshare, enter) = match rustix::process::getuid().is_root() {
            true => ("", ""),
            false => ("--user --map-current-user --keep-caps", "--user --preserve-credentials"),
        };
        let sshd = world.spawn(world.command(&world.script("sshd", SSHD), &[unshare]));
        world.wait_until("sshd listens", || sshd.output().contains("Server listening"));
        let command = format!("['{}', '{}', '{enter}']", world.script("ssh", SSH), sshd.pid());
        let user_config = world.home().join(".crank/config.toml");
        world.write(
            &user_config,
            world.read(&user_config) + &format!("[runners.box]\ncommand = {command}\n{runner}\n"),
        );
        let scene = Scene { world, _sshd: Sshd(Some(sshd)) };
        scene.use_disk("one");
        scene.set_far_path(&bin_dir().display().to_string());
        scene
    }

    fn use_disk(&self, name: &str) {
        self.write(self.root.join("disk"), name);
    }

    fn set_far_path(&self, first: &str) {
        self.write(self.root.join("far-path"), format!("{first}:{}/bin:/usr/bin:/bin", self.root.display()));
    }

    fn far_dir(&self) -> PathBuf {
        self.root.join("far")
    }

    fn start_remote_drain(&self) -> Background {
        self.spawn(self.command("crank", &["worker", "--mode", "unsupervised", "--drain", "--runner", "box"]))
    }

    fn signal_ssh(&self, signal: &str) {
        self.sh(&format!("kill -{signal} $(cat \"$WORLD/ssh-pid\")")).ok();
    }
}
