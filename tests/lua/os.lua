-- Dates, commands and files by name. Nothing printed depends on the time zone.
print(os.date("!%Y-%m-%d %H:%M:%S %j %a %b %% %Ey %OH", 951782400), os.date("!%c", 0), os.date("!", 0))
print(os.date("!a\0%d", 0) == "a\00001", #os.date("!" .. ("%Y"):rep(1000), 0))
for _, format in ipairs({"%", "%Ea rest", "%O", "%q"}) do print(pcall(os.date, format)) end
print(pcall(os.date, "%Y", 1 << 60))

local function show(date)
  print(date.year, date.month, date.day, date.hour, date.min, date.sec, date.yday, date.wday)
end
show(os.date("!*t", -1))
local overflowing = {year = 2023, month = 14, day = "30", sec = -1}
local moment = os.time(overflowing)
show(overflowing)
print(os.time(os.date("*t", moment)) == moment, os.difftime(moment + 90, moment), math.type(os.time()))

local written = {}
os.time(setmetatable({}, {
  __index = {year = 2000, month = 1, day = 32},
  __newindex = function(_, key, value) written[key] = value end,
}))
show(written)
for _, date in ipairs({
  {year = 2000, month = 1}, {year = 2000, month = 1.5, day = 1}, {year = 1 << 40}, {year = math.mininteger},
}) do
  print(pcall(os.time, date))
end

local started = os.clock()
repeat until os.clock() > started
print(math.type(started), os.getenv("NO_SUCH_VARIABLE"), os.getenv(""), type(os.getenv("PATH")))
print(os.setlocale(), os.setlocale("C", "time"), os.setlocale("no such locale"), pcall(os.setlocale, nil, "colour"))

print(os.execute())
print(os.execute("echo from the shell"))
print(os.execute("exit 5"))
print(os.execute("kill -15 $$"))

local old, new = os.tmpname(), os.tmpname()
print(old ~= new, os.rename(old, new), os.remove(new), os.rename(old, new))
print(os.execute("mkdir " .. old), os.remove(old), os.remove("absent.txt"))
