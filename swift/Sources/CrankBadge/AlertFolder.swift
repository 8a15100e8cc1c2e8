import Foundation

/// crank's alerts folder. The number of `.json` files in it is the number of alerts.
final class AlertFolder {
    let path: String = AlertFolder.locate()
    private var source: DispatchSourceFileSystemObject?

    private static func setting(_ name: String) -> String? {
        let value: String = ProcessInfo.processInfo.environment[name] ?? ""
        return value.isEmpty ? nil : value
    }

    private static func locate() -> String {
        let home: String = setting("CRANK_HOME") ?? (NSHomeDirectory() + "/.crank")
        return setting("CRANK_ALERTS_DIR") ?? (home + "/alerts")
    }

    func count() -> Int {
        let names: [String] = (try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []
        return names.filter { $0.hasSuffix(".json") && !$0.hasPrefix(".") }.count
    }

    /// Calls `changed` on the main queue: now, and whenever a file comes or goes.
    func watch(_ changed: @escaping () -> Void) {
        source?.cancel()
        source = nil
        try? FileManager.default.createDirectory(atPath: path, withIntermediateDirectories: true)
        let descriptor: Int32 = open(path, O_EVTONLY)
        if descriptor < 0 {
            DispatchQueue.main.asyncAfter(deadline: .now() + 5) { self.watch(changed) }
        } else {
            let events: DispatchSourceFileSystemObject = DispatchSource.makeFileSystemObjectSource(
                fileDescriptor: descriptor, eventMask: [.write, .delete, .rename], queue: DispatchQueue.main)
            // The folder itself may have been removed or replaced, so every event opens it anew.
            events.setEventHandler { self.watch(changed) }
            events.setCancelHandler { _ = close(descriptor) }
            events.resume()
            source = events
        }
        changed()
    }
}
