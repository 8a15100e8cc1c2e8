//! The notice that sums up the night, and the manual's recipe for sending it to a phone.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use crate::support::World;

fn night() -> World {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nmax_failures = 0");
    world.add_command("good", "touch good", "");
    world.add_command("later", "touch later", "depends_on: [good]");
    world.add_command("bad", "false", "");
    world
}

#[test]
fn one_notice_sums_up_the_night_however_many_workers_there_are() {
    let world = night();
    let notify = world.script("notify", "mark notified \"$(cat)\"");
    world.write(world.home().join(".crank/config.toml"), format!("notify = '{notify}'"));
    [(); 3].map(|()| world.start_drain()).into_iter().for_each(|worker| drop(worker.wait()));
    world.drain().ok();
    let message = world.summary().unwrap();
    assert!(message.contains("2 landed, 1 failed") && message.contains("Needs you: bad"), "{message}");
    let summaries = || world.marks("notified").iter().filter(|it| it.contains("the queue is empty")).count();
    world.wait_until("`notify` has it", || summaries() > 0);

    // New work makes it outdated, and one quick task is no night.
    world.add_command("quick", "touch quick", "");
    world.drain().ok();
    assert_eq!((world.summary(), summaries()), (None, 1));
}

#[test]
fn it_comes_when_nothing_more_can_run_and_names_what_is_left() {
    let causes = ["depends_on: [bad]\nrun: 'true'", "coding_agent: codex"];
    for cause in causes {
        let world = night();
        world.add_unsupervised("stuck", cause);
        world.drain().exits(1);
        let message = world.summary().unwrap();
        assert!(message.contains("2 landed, 1 failed") && message.contains("Not run: stuck"), "{message}");
    }
}

#[test]
fn it_counts_no_failure_of_an_earlier_night() {
    let world = night();
    world.drain().exits(1);
    ["x", "y"].iter().for_each(|id| world.add_command(id, &format!("touch {id}"), ""));
    world.drain().ok();
    let message = world.summary().unwrap();
    assert!(message.contains("2 landed, none failed") && !message.contains("bad"), "{message}");
}

/// Takes one request, and returns its first line and its body. It sends the status alone, since curl reads no more.
fn receive(listener: &TcpListener) -> (String, String) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<String> =
        stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
    (head[0].clone(), String::from_utf8(body).unwrap())
}

#[test]
fn the_manuals_recipe_sends_it_to_a_phone() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/monitoring.md")).unwrap();
    let recipe =
        manual.split("```toml").map(|it| it.split("```").next().unwrap()).find(|it| it.contains("curl"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let local =
        recipe.unwrap().replace("https://ntfy.sh", &format!("http://{}", listener.local_addr().unwrap()));
    assert!(!local.contains("https:"), "{local}");
    let world = night();
    world.write(world.home().join(".crank/config.toml"), local);
    let receiver = std::thread::spawn(move || [receive(&listener), receive(&listener)]);
    world.drain().exits(1);
    world.wait_until("the failure and the summary have come", || receiver.is_finished());
    let requests = receiver.join().unwrap();
    let is_summary =
        |body: &str| body.starts_with("the queue is empty\n") && body.contains("2 landed, 1 failed");
    assert!(
        requests.iter().any(|(line, body)| line.starts_with("POST /YOUR-TOPIC ") && is_summary(body)),
        "{requests:?}"
    );
}
