//! The reasons for what the policy decides.

reasons! {
    /// Why a call was inlined, or was not.
    Inlining {
        Small "small" "The callee was inlined, since it is about as small as the call."
            normal: "It is the best case.";
        Specializes "specializes" "The callee was inlined, since constant arguments decide its tests, or it is given \
                a function to call."
            normal: "It is normal, and much of the callee folds away.";
        Affordable "affordable" "The callee was inlined, since it is within the size limit."
            normal: "It is normal.";
        Library "library" "`pcall` and the coroutine functions are always inlined."
            normal: "It is normal.";
        TooBig "too_big" "The callee was not inlined, since it is over the size limit."
            normal: "It is normal. A large function has traces of its own, and the call costs little beside it."
            advice: "If it usually returns early, move the rest into a function of its own.";
        Recursive "recursive" "The callee was not inlined, since it has been inlined into itself once already."
            normal: "It is normal for every recursive function.";
        TooDeep "too_deep" "The callee was not inlined, since too many frames are inlined already."
            normal: "It is normal in layered code."
            advice: "Raise `--jit-param inline_depth`.";
        TraceFull "trace_full" "The callee was not inlined, since the trace or its tree of side traces has used its \
                budget."
            normal: "It is normal in large programs, where it keeps code from multiplying."
            advice: "Raise `--jit-param trace_length` or `side_budget`.";
        Megamorphic "megamorphic" "The call has gone to too many functions, and now goes to any without inlining."
            normal: "It is normal in a dispatcher."
            advice: "Where the order does not matter, group the work by function, so that each loop calls one.";
        Disabled "inlining_off" "The callee was not inlined, because of `--jit-param inlining=off`."
            normal: "It only happens on request.";
    }
}

impl Inlining {
    pub fn is_inlined(self) -> bool {
        self <= Inlining::Library
    }
}

reasons! {
    /// Why a polymorphic function did not get a copy for each caller.
    Refusal {
        TooBig "split_too_big" "The function was not split, since it is over the size limit."
            normal: "Leave it unless one of its sites is a finding."
            advice: "Move its hot loop into a function of its own, or raise `--jit-param split_size`.";
        OutOfBudget "split_out_of_budget" "The function was not split, since copies have used up the budget for growth."
            normal: "It is normal in large programs. Leave it unless one of its sites is a finding."
            advice: "Raise `--jit-param split_growth`.";
        Recursive "split_recursive" "The function was not split, since the callers that differ are the function itself."
            normal: "It is normal for code that walks a tree.";
        NotPossible "split_not_possible" "The function was not split, since its callers are the same as far up as \
                splitting looks."
            normal: "It is normal: the data varies, and not the caller.";
    }
}

reasons! {
    /// A limit that changed how something was compiled.
    Limit {
        TraceLength "trace_length" "A trace was ended because it was long."
            normal: "It is normal for long straight code. Another trace takes over, at the cost of a few stores."
            advice: "Raise `--jit-param trace_length`.";
        SideTraceBudget "side_trace_budget" "A tree of side traces is full, so new ones end where paths merge."
            normal: "It is normal for a loop with many branches, and keeps its code from growing with its paths.";
        Polymorphism "polymorphism" "A site has seen too many kinds of table or function, and now takes any."
            normal: "It is normal in code that is meant for many classes. Each access there looks in a cache."
            advice: "Make the tables that come here alike, or keep each kind in a list of its own.";
        SpillSlots "spill_slots" "A trace had too many live values, and is recorded again shorter."
            normal: "It is rare, and costs one more recording.";
        Hook "hook_set" "A debug hook was set, and so the interpreter ran everything, one instruction at a time."
            normal: "It is normal under a debugger or a coverage tool."
            advice: "Remove the hook with `debug.sethook()` when it is not needed.";
    }
}
