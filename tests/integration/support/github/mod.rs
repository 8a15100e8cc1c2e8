//! A stand-in for GitHub: the real `gh` talks to it over a unix socket, and git to a real bare repository.
//!
//! gh runs with an empty environment, a dummy token and the host `github.localhost`, so it can reach nothing else.
//!
//! Each reply has the status and some of the fields of a record of the live service, which is cited beside it:
//!
//! - `hub4j TEST/CASE N` is `src/test/resources/org/kohsuke/github/TEST/wiremock/CASE/mappings/N-*.json` in
//!   hub4j/github-api at 79e0fc61, with the body that it names.
//! - `PyGithub NAME` is `tests/ReplayData/NAME.txt` in PyGithub/PyGithub at 5cdf6ab3.
//! - `OWNER/REPO#N` is a thread on GitHub in which someone reports what the service sent.
//! - "Schema only" means that no record was found, and that the reply follows `@octokit/graphql-schema` 16.0.0
//!   or `@octokit/openapi` 24.0.0.
//!
//! The broken replies that tests inject as a [`Fault`] stand for outages and proxies, and follow no record.
//! The query and the mutation that crank sends were validated against that GraphQL schema.

mod checks;
mod graphql;
mod http;
mod issues;
mod merging;
mod pulls;
mod reviews;

use std::{
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
};

use serde_json::{Value, json};

use self::http::Request;
pub use self::{checks::Reporter, http::Response, issues::Issue, pulls::Pull};
use crate::support::{PATIENCE, World};

pub const TOKEN: &str = "dummy-token-of-the-tests";
/// Far less than is asked for, so that every test pages.
const PAGE: usize = 2;

/// What happens to one call in place of a proper answer.
pub enum Fault {
    Reply(Response),
    /// It is carried out, and the connection drops.
    LostReply,
    /// It is answered after [`GitHub::release`].
    Stall,
}

#[derive(Default)]
pub struct Data {
    /// Numbered from 1.
    pub pulls: Vec<Pull>,
    /// Numbered from 101.
    pub issues: Vec<Issue>,
    /// Like `PUT /pulls/1/merge` or `POST /graphql mutation`.
    pub calls: Vec<String>,
    pub must_be_up_to_date: bool,
    pub read_only: bool,
    /// Any of `squash`, `merge` and `rebase`.
    pub forbidden_methods: Vec<&'static str>,
    pub has_merge_queue: bool,
    /// The token is not told that the base has a merge queue: cli/cli#8352.
    pub hides_merge_queue: bool,
    /// The token is fine-grained, and the repository private.
    pub hides_check_runs: bool,
    /// The token lacks the permission for Actions.
    pub hides_actions: bool,
    checks: Vec<checks::Check>,
    ids_given: u64,
    faults: Vec<(String, Fault)>,
    /// A panic in the server's threads would fail no test, so these are asserted on drop.
    calls_without_token: Vec<String>,
    is_released: bool,
    is_over: bool,
    bare: PathBuf,
}

pub struct GitHub {
    shared: Arc<(Mutex<Data>, Condvar)>,
    socket: PathBuf,
}

impl GitHub {
    /// Makes `acme/widgets`, with what is on `main`, the remote `origin`. gh has no login while the
    /// mark `logged-out` is there.
    pub fn start(world: &World) -> GitHub {
        const URL: &str = "http://github.localhost/acme/widgets.git";
        let (bare, socket) = (world.root.join("widgets.git"), world.root.join("gh.sock"));
        world.git(&["clone", "--quiet", "--bare", ".", bare.to_str().unwrap()]);
        for (key, value) in [("user.name", "Mock"), ("user.email", "mock@example.invalid")] {
            world.git(&["-C", bare.to_str().unwrap(), "config", key, value]);
        }
        world.git(&["config", "protocol.allow", "never"]);
        world.git(&["config", "protocol.file.allow", "always"]);
        world.git(&["config", &format!("url.{}.insteadOf", bare.display()), URL]);
        world.git(&["remote", "add", "origin", URL]);
        world.git(&["fetch", "--quiet", "origin"]);
        world.write(
            world.root.join("gh/config.yml"),
            format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()),
        );
        let script = format!(
            "mark gh-arguments \"$*\"\n\
             [ -e '{root}/marks/logged-out' ] && login= || login='GH_HOST=github.localhost GH_TOKEN={TOKEN}'\n\
             exec env -i HOME='{root}/gh' GH_CONFIG_DIR='{root}/gh' $login \
             GH_NO_UPDATE_NOTIFIER=1 GH_PROMPT_DISABLED=1 GH_TELEMETRY=false '{gh}' \"$@\"",
            root = world.root.display(),
            gh = which::which("gh").expect("these tests need gh; scripts/test.sh installs it").display(),
        );
        world.script("bin/gh", &script);
        let listener = UnixListener::bind(&socket).unwrap();
        let shared = Arc::new((Mutex::new(Data { bare, ..Data::default() }), Condvar::new()));
        let served = shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !served.0.lock().unwrap().is_over) {
                let shared = served.clone();
                thread::spawn(move || serve(&shared, stream));
            }
        });
        GitHub { shared, socket }
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.shared.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// For the next call that begins like this.
    pub fn fail(&self, call: &str, fault: Fault) {
        self.data().faults.push((call.to_owned(), fault));
    }

    pub fn release(&self) {
        self.data().is_released = true;
        self.shared.1.notify_all();
    }

    pub fn count(&self, call: &str) -> usize {
        self.data().calls.iter().filter(|made| made.starts_with(call)).count()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.release();
        self.data().is_over = true;
        let _ = UnixStream::connect(&self.socket);
        if !thread::panicking() {
            let calls = self.data().calls_without_token.clone();
            assert!(calls.is_empty(), "these calls came without the tests' token: {calls:?}");
        }
    }
}

fn serve((data, released): &(Mutex<Data>, Condvar), stream: UnixStream) {
    let Some(request) = Request::read(&stream) else { return };
    let mut data = data.lock().unwrap();
    let suffix = if request.text("query").starts_with("mutation") { " mutation" } else { "" };
    let call = format!("{} {}{suffix}", request.method, request.path);
    if request.host != checks::LOG_HOST && request.authorization != format!("token {TOKEN}") {
        data.calls_without_token.push(call);
        // hub4j AppInstallationAuthorizationProviderTest/invalidJWTTokenRaisesException 1.
        return Response::refusal(401, "Bad credentials").send(stream);
    }
    let fault =
        data.faults.iter().position(|(start, _)| call.starts_with(start)).map(|at| data.faults.remove(at).1);
    data.calls.push(call);
    match fault {
        None => data.answer(&request).send(stream),
        Some(Fault::Reply(response)) => response.send(stream),
        Some(Fault::LostReply) => drop(data.answer(&request)),
        Some(Fault::Stall) => {
            let (mut data, _) =
                released.wait_timeout_while(data, PATIENCE, |data| !data.is_released).unwrap();
            data.answer(&request).send(stream);
        }
    }
}

impl Data {
    fn answer(&mut self, request: &Request) -> Response {
        let parts: Vec<&str> = request.path.split('/').skip(1).collect();
        let response = match parts[..] {
            [] => Some(self.repository()),
            ["graphql"] => Some(self.answer_graphql(&request.body)),
            ["check-runs" | "actions" | "log", ..] => self.answer_checks(request, &parts),
            ["pulls", ref rest @ ..] => self.answer_pulls(request, rest),
            _ => self.answer_issues(request, &parts),
        };
        // hub4j GHRepositoryForkBuilderTest/testTimeoutMessage 8.
        response.unwrap_or_else(|| Response::refusal(404, "Not Found"))
    }

    /// hub4j AbuseLimitHandlerTest/testHandler_Fail 3.
    fn repository(&self) -> Response {
        Response::ok(json!({
            "full_name": "acme/widgets",
            "permissions": { "admin": false, "push": !self.read_only, "pull": true },
            "allow_squash_merge": !self.forbidden_methods.contains(&"squash"),
            "allow_merge_commit": !self.forbidden_methods.contains(&"merge"),
            "allow_rebase_merge": !self.forbidden_methods.contains(&"rebase"),
        }))
    }
}

/// One page of a REST listing, with the link to the next: hub4j AppTest/testGetIssues 10.
fn page_of(all: &[Value], request: &Request) -> Response {
    page(all, request, |items| items)
}

/// Like [`page_of`], for the listings of Actions, which hold their items under a key.
fn page_in(key: &str, all: &[Value], request: &Request) -> Response {
    page(all, request, |items| json!({ "total_count": all.len(), key: items }))
}

fn page(all: &[Value], request: &Request, wrap: impl Fn(Value) -> Value) -> Response {
    let number: usize = request.parameter("page").map_or(1, |page| page.parse().unwrap());
    let response = Response::ok(wrap(all.iter().skip((number - 1) * PAGE).take(PAGE).cloned().collect()));
    if number * PAGE >= all.len() {
        return response;
    }
    let kept: Vec<&str> = request.query.split('&').filter(|pair| !pair.starts_with("page=")).collect();
    let next = format!(
        "http://api.github.localhost/repositories/1{}?{}&page={}",
        request.path,
        kept.join("&"),
        number + 1
    );
    response.with("Link", &format!("<{next}>; rel=\"next\""))
}
