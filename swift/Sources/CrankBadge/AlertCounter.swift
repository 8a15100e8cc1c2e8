import Foundation

/// What the badge shows for a number of alerts.
struct BadgeText {
    let count: Int

    var title: String { count == 0 ? "⚐" : "⚑ \(count)" }
    var toolTip: String { "crank alerts: \(count)" }
}

/// Counts crank's alerts. This uses Foundation alone, so that it can be tested on any platform.
struct AlertCounter {
    let directory: String

    /// Finds the alerts directory as crank does. An empty variable counts as unset.
    init(environment: [String: String] = ProcessInfo.processInfo.environment) {
        let settings = environment.filter { !$0.value.isEmpty }
        let crankHome = settings["CRANK_HOME"] ?? (settings["HOME"] ?? NSHomeDirectory()) + "/.crank"
        directory = settings["CRANK_ALERTS_DIR"] ?? crankHome + "/alerts"
    }

    /// Each alert is a `.json` file. Hidden files are locks, or alerts that are still being written.
    func count() -> Int {
        let names = (try? FileManager.default.contentsOfDirectory(atPath: directory)) ?? []
        // Bytes are compared, since Swift joins a dot and an accent that follows it into one character.
        return names.map(\.utf8).filter { !$0.starts(with: ".".utf8) && $0.suffix(5).elementsEqual(".json".utf8) }.count
    }

    /// Calls `show` on the main queue, at once and whenever the count changes, for as long as the timer is kept.
    ///
    /// It polls, since Foundation has no portable file events, and the directory may be missing or be replaced.
    func follow(_ show: @escaping (BadgeText) -> Void) -> DispatchSourceTimer {
        var shown: Int?
        let timer = DispatchSource.makeTimerSource(queue: .main)
        timer.schedule(deadline: .now(), repeating: .seconds(1), leeway: .milliseconds(250))
        timer.setEventHandler {
            let current = count()
            if current != shown {
                shown = current
                show(BadgeText(count: current))
            }
        }
        timer.resume()
        return timer
    }
}
