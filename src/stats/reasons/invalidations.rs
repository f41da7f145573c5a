//! The reasons for invalidations. What has changed once is never assumed again, so most cannot repeat.

reasons! {
    /// Why traces were dropped.
    Invalidation {
        GlobalChanged "global_changed" "A global that had been constant was assigned."
            normal: "It happens once for each global, and costs one round of compiling. From then on the global is \
                read each time."
            advice: "Give each version a name of its own, or pass the one to use as an argument.";
        MethodChanged "method_changed" "A method or a module's function was replaced or added."
            normal: "It happens once for each method, and is normal when code is patched or reloaded."
            advice: "Finish defining a class or a module before its first heavy use.";
        FieldChanged "field_changed" "A field of a class, a module or a metatable that is not a function changed."
            normal: "It happens once for each field, and is normal for settings and counters."
            advice: "Keep changing state in a table of its own, apart from the functions.";
        MetatableChanged "metatable_changed" "A class, a module or a whole type got another metatable."
            normal: "It is normal while a program sets itself up."
            advice: "Set the metatable when the table is made.";
        UpvalueChanged "upvalue_changed" "A captured local that had been constant was assigned."
            normal: "It happens once for each variable, and is normal. From then on the variable is read each time."
            advice: "Pass the value as an argument.";
        UpvalueRecreated "upvalue_recreated" "A captured local was declared for the second time."
            normal: "It happens once for each variable, when the function that declares it runs again. It is normal.";
        UpvaluesJoined "upvalues_joined" "`debug.upvaluejoin` was called for the first time."
            normal: "It happens once in a run, and is normal in code that emulates `setfenv`.";
        MetamethodAppeared "metamethod_appeared" "A kind of metamethod was defined for the first time in the run."
            normal: "It happens at most once for each kind, and is normal.";
        ConstantCollected "constant_collected" "A function or a table that traces had as a constant was collected."
            normal: "It is normal: those traces could not have run again. It costs time if the same code is made \
                anew over and over, since each copy is compiled."
            advice: "Load code and make classes once, and use them again.";
        CodeMemoryFull "code_memory_full" "Code memory filled up, or held little but dead traces, and every trace was dropped."
            normal: "Once in a long run does no harm, since what is still hot is compiled again."
            advice: "Raise `--jit-param code_kib`, unless the same code is being loaded over and over.";
        Stress "stress" "`--jit-stress=invalidate` dropped a trace on purpose."
            normal: "It only happens when the JIT itself is being tested.";
    }
}
