-- find, match, gmatch and gsub, on a log that grows and on its lines.
return function(size)
  local lines, total = {}, 0
  for i = 1, 100 * size do
    lines[i] = string.format("  2024-%02d-%02d [warn] user_%d (retry (2)) path=/a/b%d.txt ", i % 12, i % 28, i, i)
  end
  local text, levels = table.concat(lines, "\n"), {warn = "WARNING"}
  for _ = 1, 50 do
    for line in text:gmatch("[^\n]+") do
      local year, month = line:match("(%d+)-(%d+)-%d+")
      total = total + tonumber(year) + tonumber(month) + #line:match("^%s*(.-)%s*$") + line:find("%b()")
    end
    for position in text:gmatch("()%f[%w]%a+") do total = total + position end
    total = total + #text:gsub("%s+", " ") + #text:gsub("(%w+)=(%S+)", "%2=%1") + #text:gsub("%[(%l+)%]", levels)
    total = total + #text:gsub("%d+", function(digits) return #digits end)
  end
  print(string.format("%d", total))
end
