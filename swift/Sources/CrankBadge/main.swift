// Shows the number of crank's alerts in the menu bar. Only this file needs macOS.
import AppKit

let application = NSApplication.shared
// This policy gives no Dock icon, and so needs no app bundle.
_ = application.setActivationPolicy(.accessory)

let item = NSStatusBar.system.statusItem(withLength: NSStatusItem.variableLength)
item.menu = NSMenu()
item.menu?.addItem(NSMenuItem(title: "Quit crank badge", action: NSSelectorFromString("terminate:"), keyEquivalent: "q"))

let timer = AlertCounter().follow { text in
    item.button?.title = text.title
    item.button?.toolTip = text.toolTip
}
application.run()
