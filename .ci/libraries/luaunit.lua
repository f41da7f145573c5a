-- Runs tests that pass and tests that fail under LuaUnit, which reads error messages and tracebacks.
local unit = require "luaunit"

local suite = {}
for i = 1, 120 do
  suite[("test%03d"):format(i)] = function()
    unit.assertItemsEquals({i, "a", {i}}, {{i}, i, "a"})
    unit.assertAlmostEquals(math.sqrt(i) ^ 2, i, 1e-9)
    unit.assertErrorMsgContains("attempt to index a nil value", function() return suite.absent[i] end)
    unit.assertEquals({name = "list", 1, 2, i}, {name = "list", 1, 2, i % 7 == 0 and 0 or i})
    unit.assertStrMatches("item " .. i, i % 11 == 0 and "%a+" or "%a+ %d+")
    unit.skipIf(i % 13 == 0, "unlucky")
    return i % 17 == 0 and i + {}
  end
end

-- The report would otherwise differ by its times.
os.clock, os.date = function() return 0 end, function() return "today" end
TestSuite = suite
print(unit.LuaUnit.run("--output", "tap", "--verbose"))
