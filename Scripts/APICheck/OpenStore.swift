import Foundation
import Mailboat

/// Opens or makes the store in the folder that its argument names, and leaves it in today's format.
@main enum OpenStore {
    static func main() async {
        do {
            let app = try ReleasedApp(in: URL(filePath: CommandLine.arguments[1]))
            // The cache makes and migrates its tables only at its first write.
            try await app.store.queries.setData(true, for: ["api-check"])
            try await app.store.close()
        } catch {
            print(error)
            exit(1)
        }
    }
}
