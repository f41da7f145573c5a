//! Work that grows with the data, where a loop that repeats it is slow on any implementation of Lua.

reasons! {
    /// What was copied.
    Copying {
        Items "items_moved" "`table.insert` or `table.remove` moved the rest of a long list by one place."
            normal: "It is normal for a short list, or for one that seldom changes."
            advice: "Add and remove at the end. For a queue, keep the index of its head; for a list in order, \
                append and sort once.";
        String "string_copied" "`..` copied a long string."
            normal: "It is normal to join a long text once. Adding to the end of the newest text copies nothing."
            advice: "Collect the pieces in a table, and join them once with `table.concat`.";
    }
}
