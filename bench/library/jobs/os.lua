-- Dates, clocks and the environment. Only what is the same in every time zone enters the result.
return function(size)
  local total, new_year = 0, os.time({year = 2020, month = 1, day = 1})
  for i = 1, 8000 * size do
    local moment = i * 9973
    local date = os.date("!*t", moment)
    total = total + date.yday + date.hour + #os.date("!%Y-%m-%d %H:%M:%S %A", moment)
    total = total + os.difftime(os.time({year = 2020, month = 1, day = 1, min = i % 60}), new_year)
    if os.clock() >= 0 and not os.getenv("NO_SUCH_VARIABLE") then total = total + 1 end
  end
  print(string.format("%.0f", total))
end
