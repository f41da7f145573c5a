-- The string functions that take no pattern, on a text that grows and on its short pieces.
return function(size)
  local text, total = ("The quick brown fox jumps over the lazy dog. "):rep(40 * size), 0
  for round = 1, 700 do
    local copy = (text .. round):upper():reverse():lower()
    total = total + copy:len() + ("ab"):rep(#text, ","):len() + (text .. "needle"):find("needle", 1, true)
    if copy < text then total = total + 1 end
    for at = 1, #text - 8, 9 do
      local piece = text:sub(at, at + 7)
      local first, second = piece:byte(1, 2)
      total = total + #string.char(second, first) + piece:upper():byte(-1)
    end
  end
  print(string.format("%d", total))
end
