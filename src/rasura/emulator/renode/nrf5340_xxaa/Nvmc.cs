// Rasura's model of the nRF5340's flash: the NVMC, the UICR and the FICR.
using System;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.Memory;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class Nvmc : IChip, IDoubleWordPeripheral, IKnownSize
    {
        public Nvmc(CortexM cpu, Spu spu, MappedMemory view)
        {
            this.cpu = cpu;
            this.spu = spu;
            cells = new FlashCells(cpu, view, 0, Page, _ => false);
        }

        public event Action<string, uint> Refused
        {
            add => spu.Refused += value;
            remove => spu.Refused -= value;
        }

        public long Size => 0x1000;

        public bool IsInApplication => cpu.VectorTableOffsetNonSecure != 0;

        public void Reset()
        {
            secureMode = otherMode = 0;
            mayEraseAll = ReadUicr(SecureApprotect) == Unprotected && ReadUicr(EraseProtect) == uint.MaxValue;
        }

        public void Boot()
        {
            cpu.VectorTableOffset = 0;
            cells.Show(0, cells.Length);
            spu.Connect();
        }

        public bool Copy(uint address, byte[] data, bool write)
        {
            return cells.Copy(address, data, write)
                || FlashCells.Copy(uicr, UicrAddress, address, data, write)
                || FlashCells.Copy(networkUicr, NetworkUicrAddress, address, data, write);
        }

        public void ReplaceChip(int seed)
        {
            Array.Fill(cells.Bytes, FlashCells.Erased);
            new Random(seed).NextBytes(deviceId);
        }

        public uint ReadDoubleWord(long offset)
        {
            return offset is Ready or ReadyNext ? 1 : offset == Config ? secureMode : offset == ConfigNs ? otherMode : 0;
        }

        // PeripheralBus keeps the non-secure world from all but CONFIGNS.
        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Config)
            {
                secureMode = value & 7;
            }
            else if(offset == ConfigNs)
            {
                otherMode = value & 3;
            }
            else if(offset == EraseAll && value == 1 && secureMode == Erasing && mayEraseAll)
            {
                cells.Erase(0, cells.Length);
                Array.Fill(uicr, FlashCells.Erased);
            }
        }

        [ConnectionRegion("cells")]
        public uint ReadCells(long offset) => 0;

        // The mode that counts is that of the page's world, whichever world stores.
        [ConnectionRegion("cells")]
        public void WriteCells(long offset, uint value)
        {
            var rights = spu.RightsAt((uint)offset);
            var mode = (rights & Spu.Secure) != 0 ? secureMode : otherMode;
            if((rights & Spu.Write) == 0 || offset % 4 != 0)
            {
                spu.Fault("locked-write", (uint)offset);
            }
            else if(mode == Writing)
            {
                Program(cells.Bytes, offset, value);
                cells.Show((int)offset, 4);
            }
            else if(mode == Erasing && offset % Page == 0 && value == uint.MaxValue)
            {
                cells.Erase((int)offset, Page);
            }
        }

        [ConnectionRegion("cells")]
        public ushort ReadCellsWord(long offset) => 0;

        [ConnectionRegion("cells")]
        public byte ReadCellsByte(long offset) => 0;

        // Flash takes only whole words.
        [ConnectionRegion("cells")]
        public void WriteCellsWord(long offset, ushort value) => spu.Fault("locked-write", (uint)offset);

        [ConnectionRegion("cells")]
        public void WriteCellsByte(long offset, byte value) => spu.Fault("locked-write", (uint)offset);

        [ConnectionRegion("uicr")]
        public uint ReadUicr(long offset) => BitConverter.ToUInt32(uicr, (int)offset);

        [ConnectionRegion("uicr")]
        public void WriteUicr(long offset, uint value) => Program(uicr, offset, secureMode == Writing ? value : uint.MaxValue);

        [ConnectionRegion("uicr")]
        public byte ReadUicrByte(long offset) => (byte)spu.Fault("private-read", UicrAddress + (uint)offset);

        [ConnectionRegion("uicr")]
        public void WriteUicrByte(long offset, byte value) => spu.Fault("locked-write", UicrAddress + (uint)offset);

        // It holds no trims.
        [ConnectionRegion("ficr")]
        public uint ReadFicr(long offset)
        {
            return offset is DeviceId or DeviceId + 4 ? BitConverter.ToUInt32(deviceId, (int)offset - DeviceId)
                : offset >= SampleCycles && offset < SampleCycles + 16 ? CryptoCell.SampleCycles((int)(offset - SampleCycles) / 4)
                : offset == Part ? 0x5340
                : uint.MaxValue;
        }

        [ConnectionRegion("ficr")]
        public void WriteFicr(long offset, uint value)
        {
        }

        private static void Program(byte[] memory, long offset, uint value)
        {
            for(var i = 0; i < 4; i++)
            {
                memory[offset + i] &= (byte)(value >> 8 * i);
            }
        }

        private uint secureMode, otherMode;
        private bool mayEraseAll;

        private readonly CortexM cpu;
        private readonly Spu spu;
        private readonly FlashCells cells;
        private readonly byte[] uicr = new byte[0x1000], networkUicr = new byte[0x800], deviceId = new byte[8];

        private const int Page = 0x1000, SecureApprotect = 0x1c, EraseProtect = 0x20;
        private const int DeviceId = 0x204, Part = 0x20c, SampleCycles = 0xc10;
        private const int Ready = 0x400, ReadyNext = 0x408, Config = 0x504, EraseAll = 0x50c, ConfigNs = 0x584;
        private const uint UicrAddress = 0x00ff8000, NetworkUicrAddress = 0x01ff8000;
        private const uint Writing = 1, Erasing = 2, Unprotected = 0x50fa50fa;
    }
}
