// swift-tools-version:5.5
import PackageDescription

let package: Package = Package(
    name: "crank-badge",
    platforms: [.macOS(.v11)],
    products: [.executable(name: "crank-badge", targets: ["CrankBadge"])],
    targets: [.executableTarget(name: "CrankBadge")]
)
