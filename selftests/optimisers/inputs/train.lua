-- SPDX-License-Identifier: GPL-2.0
-- Indexes a made-up text, and finds the shortest paths between its words.
local state = 1
local function random(n)
	state = (state * 1103515245 + 12345) % 2147483648
	return state // 65536 % n + 1
end

local syllables = { "ka", "lo", "mi", "ne", "ru", "sha", "ti", "vo" }
local lines = {}
for i = 1, 400 do
	local words = {}
	for j = 1, 4 + random(8) do
		local word = ""
		for _ = 1, random(3) do word = word .. syllables[random(#syllables)] end
		words[j] = word
	end
	lines[i] = table.concat(words, " ") .. "."
end

local Node = {}
Node.__index = Node
function Node.new(word) return setmetatable({ word = word, count = 0, links = {} }, Node) end
function Node:link(other) self.links[#self.links + 1] = other end

local index, nodes = {}, {}
for _, line in ipairs(lines) do
	local previous
	for word in line:gmatch("%a+") do
		local node = index[word]
		if not node then
			node = Node.new(word)
			index[word] = node
			table.insert(nodes, node)
		end
		node.count = node.count + 1
		if previous then previous:link(node) end
		previous = node
	end
end
table.sort(nodes, function(a, b)
	if a.count ~= b.count then return a.count > b.count end
	return a.word < b.word
end)

local function mean_distance(start)
	local distance, queue, head, sum = { [start.word] = 0 }, { start }, 1, 0.0
	while head <= #queue do
		local node = queue[head]
		head = head + 1
		for i = 1, #node.links do
			local word = node.links[i].word
			if distance[word] == nil then
				distance[word] = distance[node.word] + 1
				sum = sum + distance[word] * 0.5
				queue[#queue + 1] = node.links[i]
			end
		end
	end
	return 2 * sum / math.max(1, #queue - 1)
end

for i = 1, 20 do
	local node = nodes[i]
	print(string.format("%-10s %4d %.3f", node.word:upper(), node.count, mean_distance(node)))
end
