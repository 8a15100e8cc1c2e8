import AppKit

/// Shows the number of crank's alerts in the menu bar.
final class Badge: NSObject, NSApplicationDelegate {
    private let folder: AlertFolder = AlertFolder()
    private var item: NSStatusItem?

    func applicationDidFinishLaunching(_ notification: Notification) {
        let menu: NSMenu = NSMenu()
        menu.addItem(
            NSMenuItem(title: "Quit crank badge", action: #selector(NSApplication.terminate(_:)), keyEquivalent: "q"))
        item = NSStatusBar.system.statusItem(withLength: NSStatusItem.variableLength)
        item?.menu = menu
        folder.watch { self.show(self.folder.count()) }
    }

    private func show(_ count: Int) {
        item?.button?.title = count == 0 ? "⚐" : "⚑ \(count)"
        item?.button?.toolTip = "crank alerts: \(count)"
    }
}

let application: NSApplication = NSApplication.shared
let badge: Badge = Badge()
application.delegate = badge
// No Dock icon, and so no need for an app bundle.
application.setActivationPolicy(.accessory)
application.run()
