// Declares the few names that the badge takes from AppKit, so that its main.swift compiles on Linux.
// That checks the badge's own code, and says nothing about the real AppKit.
@_exported import Foundation

public struct Selector {}

public func NSSelectorFromString(_ name: String) -> Selector { Selector() }

public final class NSApplication {
    public enum ActivationPolicy { case accessory }

    public static let shared = NSApplication()
    public func setActivationPolicy(_ policy: ActivationPolicy) -> Bool { true }
    public func run() {}
}

public final class NSMenuItem {
    public init(title: String, action: Selector?, keyEquivalent: String) {}
}

public final class NSMenu {
    public init() {}
    public func addItem(_ item: NSMenuItem) {}
}

public final class NSStatusBarButton {
    public var title = ""
    public var toolTip: String?
}

public final class NSStatusItem {
    public static let variableLength: CGFloat = -1
    public let button: NSStatusBarButton? = nil
    public var menu: NSMenu?
}

public final class NSStatusBar {
    public static let system = NSStatusBar()
    public func statusItem(withLength length: CGFloat) -> NSStatusItem { NSStatusItem() }
}
