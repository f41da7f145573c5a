-- The utf8 library, on a text that mixes sequences of one to four bytes.
return function(size)
  local text, total = ("plain, café, Ελλάδα, 日本語, 🌍 "):rep(100 * size), 0
  for _ = 1, 70 do
    total = total + utf8.len(text) + utf8.offset(text, -1000)
    for at, code in utf8.codes(text) do total = total + #utf8.char(code) + utf8.codepoint(text, at) end
    for character in text:gmatch(utf8.charpattern) do total = total + #character end
  end
  print(string.format("%d", total))
end
