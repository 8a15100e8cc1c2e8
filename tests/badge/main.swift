// The badge without a menu bar: it prints a line whenever its text would change.
import Foundation

let timer = AlertCounter().follow { text in
    FileHandle.standardOutput.write(Data("\(text.title) | \(text.toolTip)\n".utf8))
}
dispatchMain()
